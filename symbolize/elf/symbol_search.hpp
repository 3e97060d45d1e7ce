#pragma once

// Questions to a binary's symbols that need no table of their names.

#include "elf/code_layout.hpp"

namespace memsample {

/// What the binary defines for others under this name, at its link-time address.
std::optional<Symbol> find_export(const ElfFile& elf, std::string_view name);

/// The symbol that the loader looks up for a slot of the procedure linkage table, in a 64-bit binary. Its address is
/// that of the binary's own definition, or 0.
std::optional<Symbol> find_import(const ElfFile& elf, std::uint64_t slot_address);

/// Whether a mangled name is that of a function of C++'s or Rust's standard library.
bool is_standard_symbol(std::string_view mangled);
/// The copies of such functions that the compiler put into the binary, by link-time address.
ExtentIndex<FunctionExtent> find_standard_functions(std::shared_ptr<const File> binary);

} // namespace memsample
