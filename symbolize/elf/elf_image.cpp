#include "elf/elf_image.hpp"

#include <elf.h>

namespace memsample {

std::unique_ptr<ElfFile> make_elf_image(std::initializer_list<NamedSection> sections) {
    Bytes image(sizeof(Elf64_Ehdr));
    Bytes names(1);
    std::vector<Elf64_Shdr> headers(1);
    for (const NamedSection& section : sections) {
        headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                           .sh_type = SHT_PROGBITS,
                           .sh_offset = image.size(),
                           .sh_size = section.contents.size()});
        append_bytes(image, section.contents);
        append_bytes(names, as_bytes(section.name));
        names.push_back(0);
    }
    headers.push_back({.sh_type = SHT_STRTAB, .sh_offset = image.size(), .sh_size = names.size()});
    append_bytes(image, names);
    image.resize((image.size() / alignof(Elf64_Shdr) + 1) * alignof(Elf64_Shdr));

    const Elf64_Ehdr file_header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                 .e_type = ET_DYN,
                                 .e_machine = EM_X86_64,
                                 .e_version = EV_CURRENT,
                                 .e_shoff = image.size(),
                                 .e_ehsize = sizeof(Elf64_Ehdr),
                                 .e_shentsize = sizeof(Elf64_Shdr),
                                 .e_shnum = static_cast<Elf64_Half>(headers.size()),
                                 .e_shstrndx = static_cast<Elf64_Half>(headers.size() - 1)};
    std::memcpy(image.data(), &file_header, sizeof file_header);
    for (const Elf64_Shdr& header : headers) {
        append_value(image, header);
    }
    return ElfFile::from_image(std::move(image));
}

} // namespace memsample
