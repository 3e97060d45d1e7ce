#pragma once

#include "elf/symbol_table.hpp"

namespace memsample {

/// What the linker really put at each address, against which the claims of debug info are checked.
///
/// A linker that drops a function or a variable keeps its debug info, and gives that a made-up address. bfd, lld and
/// mold use 0, 1, -1 or -2, which lie in no section. gold uses the offset within the dropped section, which may well
/// lie in live code or data. Only the symbols can tell those apart.
class LinkedImage {
public:
    /// `symbols` must outlast it. A separate debug file will do for `elf`, since it keeps the section headers.
    LinkedImage(const ElfFile& elf, const SymbolTable& symbols);

    const SymbolTable& symbols() const { return symbols_; }
    bool is_code(std::uint64_t address) const;
    /// Whether a variable that has no symbol could be there, as when local symbols were discarded.
    bool may_hold_nameless_variable(std::uint64_t address) const;
    /// False if it overlaps a function's symbol that has other bounds.
    bool may_be_function(std::uint64_t start, std::uint64_t size) const;
    /// Whether it lies in a function, and is not its start.
    bool splits_function(std::uint64_t address) const;

private:
    struct Section {
        std::uint64_t address = 0;
        std::uint64_t size = 0;
        bool is_code = false;
    };

    const SymbolTable& symbols_;
    ExtentIndex<Section> sections_;
    bool has_local_symbols_;
};

} // namespace memsample
