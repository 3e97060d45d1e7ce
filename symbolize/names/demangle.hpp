#pragma once

#include <string>
#include <string_view>

namespace memsample {

/// Whether the symbol encodes more than a plain name: C++, Rust, or a Fortran module's member.
bool is_mangled(std::string_view symbol);

/// The name as its author would write it, less the suffixes that compilers give to copies.
std::string demangle(std::string_view symbol);

} // namespace memsample
