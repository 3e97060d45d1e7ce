#pragma once

#include "elf/elf_file.hpp"
#include "elf/extent_index.hpp"

namespace memsample {

struct Symbol {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string_view name; ///< mangled; it lasts as long as its ElfFile and its table
};

/// The sized symbols of a binary and its debug file. An address that none covers has no name:
/// the nearest exported symbol of a stripped file would be the wrong one.
class SymbolTable {
public:
    /// Null files are skipped. Where all are stripped, their MiniDebugInfo is read as well.
    explicit SymbolTable(std::initializer_list<const ElfFile*> files);

    /// All names of the function that covers `address`, the least obscure first.
    std::vector<std::string_view> function_names_at(std::uint64_t address) const;

    ExtentIndex<Symbol> functions;
    ExtentIndex<Symbol> variables;

private:
    std::vector<std::unique_ptr<ElfFile>> embedded_files_;
    std::vector<Symbol> other_function_names_; ///< in order of address
};

} // namespace memsample
