#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace memsample {

/// Compilers and linkers keep one copy of functions that have the same code, and its samples may be any one's. This
/// returns `function` with its twins after it, as in `copy_row [or copy_column]`.
///
/// `symbols` are all those at its address. Most such are only aliases. A twin is one with a mangled name of its own, or
/// a C function for which `is_defined` holds.
std::string with_twins(std::string function, std::span<const std::string_view> symbols,
                       const std::function<bool(std::string_view)>& is_defined);

} // namespace memsample
