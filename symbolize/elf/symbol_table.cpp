#include "elf/symbol_table.hpp"

#include <gelf.h>

namespace memsample {
namespace {

struct Candidate {
    Symbol symbol;
    bool is_function;
    int obscurity; ///< of several names for one address, the least obscure is used
};

void read_symbols(const ElfFile& file, Elf_Scn* section, std::vector<Candidate>& candidates) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) {
        return;
    }
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        if ((!is_function && type != STT_OBJECT) || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_shndx == SHN_ABS) {
            continue;
        }
        if (const char* const text = elf_strptr(file.handle(), header.sh_link, symbol.st_name);
            text != nullptr && *text != '\0') {
            const std::string_view name(text);
            const int obscurity = (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 2 : 0) + (name[0] == '_' ? 1 : 0);
            candidates.push_back(
                {{symbol.st_value, symbol.st_size, name.substr(0, name.find('@'))}, is_function, obscurity});
        }
    }
}

} // namespace

SymbolTable::SymbolTable(std::initializer_list<const ElfFile*> files) {
    std::vector<Candidate> candidates;
    for (const ElfFile* file : files) {
        if (file != nullptr) {
            Elf_Scn* const full = file->section(".symtab");
            read_symbols(*file, full != nullptr ? full : file->section(".dynsym"), candidates);
        }
    }
    std::ranges::stable_sort(candidates, {}, &Candidate::obscurity);
    for (const Candidate& candidate : candidates) {
        (candidate.is_function ? functions : variables).add(candidate.symbol);
    }
    functions.seal();
    variables.seal();
}

} // namespace memsample
