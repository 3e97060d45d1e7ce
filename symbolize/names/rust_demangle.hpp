#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace memsample {

/// Whether it starts as those of Rust's newer mangling do.
bool is_rust_v0_symbol(std::string_view symbol);

/// The path for a symbol of either of Rust's manglings, without hashes and suffixes. None for any other symbol.
/// A name of more than 16 KiB is cut there.
std::optional<std::string> demangle_rust(std::string_view symbol);

} // namespace memsample
