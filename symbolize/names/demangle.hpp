#pragma once

#include <string>
#include <string_view>

namespace memsample {

/// Whether the symbol encodes more than a plain name: C++, Rust, or a Fortran module's member.
bool is_mangled(std::string_view symbol);
bool is_fortran_module_symbol(std::string_view symbol);

/// The symbol less the suffixes that compilers give to copies, such as `.cold` and `.llvm.123`.
std::string_view without_copy_suffix(std::string_view symbol);

/// The name as its author would write it, less those suffixes and Rust's hashes.
std::string demangle(std::string_view symbol);

} // namespace memsample
