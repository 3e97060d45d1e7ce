#pragma once

#include "elf/elf_file.hpp"

namespace memsample {

struct NamedSection {
    std::string_view name;
    ByteSpan contents;
};

/// An x86-64 file in memory with copies of just these sections. libdw reads only whole files, and loads every debug
/// section that it finds in one.
std::unique_ptr<ElfFile> make_elf_image(std::initializer_list<NamedSection> sections);

} // namespace memsample
