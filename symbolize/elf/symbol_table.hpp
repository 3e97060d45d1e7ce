#pragma once

#include "elf/elf_file.hpp"
#include "elf/extent_index.hpp"

namespace memsample {

struct Symbol {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string_view name; ///< mangled; it lasts as long as its ElfFile
};

/// The sized symbols of a binary and its debug file. An address that none covers has no name:
/// the nearest exported symbol of a stripped file would be the wrong one.
struct SymbolTable {
    /// Null files are skipped.
    explicit SymbolTable(std::initializer_list<const ElfFile*> files);

    ExtentIndex<Symbol> functions;
    ExtentIndex<Symbol> variables;
};

} // namespace memsample
