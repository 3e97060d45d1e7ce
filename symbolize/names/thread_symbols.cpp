#include "names/thread_symbols.hpp"

#include <gelf.h>

namespace memsample {
namespace {

void add_thread_symbols(const ElfFile& file, Elf_Scn* section, ExtentIndex<Symbol>& symbols) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) {
        return;
    }
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF) {
            continue;
        }
        if (const char* const text = elf_strptr(file.handle(), header.sh_link, symbol.st_name); text != nullptr) {
            const std::string_view name(text);
            symbols.add({symbol.st_value, symbol.st_size, name.substr(0, name.find('@'))});
        }
    }
}

bool is_program(const ElfFile& file) {
    if (GElf_Ehdr header; gelf_getehdr(file.handle(), &header) != nullptr && header.e_type == ET_EXEC) {
        return true;
    }
    Elf_Data* const data = elf_getdata(file.section(".dynamic"), nullptr);
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(data, index, &entry) != nullptr; ++index) {
        if (entry.d_tag == DT_FLAGS_1) {
            return (entry.d_un.d_val & DF_1_PIE) != 0;
        }
    }
    return false;
}

} // namespace

ExtentIndex<Symbol> read_thread_symbols(std::initializer_list<const ElfFile*> files) {
    ExtentIndex<Symbol> symbols;
    // The exported names come first, since they are the least obscure.
    for (const char* const table : {".dynsym", ".symtab"}) {
        for (const ElfFile* const file : files) {
            if (file != nullptr) {
                add_thread_symbols(*file, file->section(table), symbols);
            }
        }
    }
    symbols.seal();
    return symbols;
}

std::optional<ThreadSegment> thread_segment_of(const ElfFile& file) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 40;
    std::size_t count = 0;
    elf_getphdrnum(file.handle(), &count);
    for (std::size_t index = 0; index < count && file.is_x86() && file.is_64_bit(); ++index) {
        GElf_Phdr header;
        if (gelf_getphdr(file.handle(), static_cast<int>(index), &header) == nullptr || header.p_type != PT_TLS ||
            header.p_memsz == 0 || header.p_memsz > largest || header.p_align > largest) {
            continue;
        }
        // The thread pointer is aligned, and the data keeps the alignment that it has in the file.
        const std::uint64_t alignment = std::max<std::uint64_t>(header.p_align, 1);
        const std::uint64_t padding = (0 - header.p_vaddr - header.p_memsz) % alignment;
        return ThreadSegment{header.p_memsz, is_program(file) ? header.p_memsz + padding : 0};
    }
    return std::nullopt;
}

} // namespace memsample
