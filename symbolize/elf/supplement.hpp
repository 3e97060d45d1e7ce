#pragma once

// dwz moves what several files' DWARF has in common to a supplementary file. They refer to it through
// .gnu_debugaltlink, or in DWARF 5's way through .debug_sup.

#include "elf/elf_file.hpp"

namespace memsample {

struct SupplementLink {
    std::string path; ///< absolute, or relative to the file that refers to it
    std::string id;   ///< hexadecimal
};

/// None if the file has no supplement, or the link is damaged.
std::optional<SupplementLink> supplement_link_of(ElfFile& elf);

/// What a debug file is asked for by: its build id or, for a DWARF 5 supplement, its checksum. Empty with neither.
std::string debug_id_of(ElfFile& elf);

/// libdw looks up DWARF 5's references to a supplement in the referring file itself, and finds other entries there.
/// This gives them GNU's form, which means the same. Call it before libdw reads the file.
void use_gnu_supplement_forms(ElfFile& elf);

/// libdw refuses a supplement that holds nothing but strings. This returns one that it takes.
std::unique_ptr<ElfFile> as_readable_supplement(std::unique_ptr<ElfFile> supplement);

} // namespace memsample
