#include "elf/linked_image.hpp"

#include <gelf.h>

namespace memsample {
namespace {

/// The name of each source file opens its local symbols, and is discarded with them.
bool lists_source_files(const ElfFile& elf) {
    Elf_Data* const table = elf_getdata(elf.section(".symtab"), nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE && symbol.st_name != 0) {
            return true;
        }
    }
    return false;
}

} // namespace

LinkedImage::LinkedImage(const ElfFile& elf, const SymbolTable& symbols)
    : symbols_(symbols), has_local_symbols_(lists_source_files(elf)) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.handle(), section)) != nullptr;) {
        GElf_Shdr header;
        // The addresses of .tbss are also those of the section after it.
        if (gelf_getshdr(section, &header) != nullptr && (header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            header.sh_size > 0) {
            sections_.add({header.sh_addr, header.sh_size, (header.sh_flags & SHF_EXECINSTR) != 0});
        }
    }
    sections_.seal();
}

bool LinkedImage::is_code(std::uint64_t address) const {
    const Section* const section = sections_.find(address);
    return section != nullptr && section->is_code;
}

bool LinkedImage::may_hold_nameless_variable(std::uint64_t address) const {
    return !has_local_symbols_ && sections_.find(address) != nullptr && !is_code(address);
}

bool LinkedImage::may_be_function(std::uint64_t start, std::uint64_t size) const {
    // Go's symbols may count the padding after a function, which its debug info doesn't.
    constexpr std::uint64_t most_padding = 32;
    const Symbol* const symbol = symbols_.functions.find(start);
    if (symbol == nullptr) {
        return symbols_.functions.between(start, start + size).empty();
    }
    const bool is_padded = (start + symbol->size) % most_padding == 0 && symbol->size - size < most_padding;
    return symbol->address == start && (symbol->size == size || is_padded);
}

bool LinkedImage::splits_function(std::uint64_t address) const {
    const Symbol* const symbol = symbols_.functions.find(address);
    return symbol != nullptr && symbol->address != address;
}

} // namespace memsample
