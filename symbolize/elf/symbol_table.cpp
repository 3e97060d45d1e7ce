#include "elf/symbol_table.hpp"

#include "elf/mini_debug_info.hpp"

#include <gelf.h>

namespace memsample {
namespace {

/// Of several names for one address, the least obscure is used.
struct Obscurity {
    bool is_local;
    bool has_underscore;
};

void read_symbols(const ElfFile& file, Obscurity wanted, SymbolTable& table) {
    Elf_Scn* const full = file.section(".symtab");
    Elf_Scn* const section = full != nullptr ? full : file.section(".dynsym");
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
            symbol.st_shndx == SHN_ABS || (GELF_ST_BIND(symbol.st_info) == STB_LOCAL) != wanted.is_local) {
            continue;
        }
        if (const char* const text = elf_strptr(file.handle(), header.sh_link, symbol.st_name);
            text != nullptr && *text != '\0' && (*text == '_') == wanted.has_underscore) {
            const std::string_view name(text);
            (is_function ? table.functions : table.variables)
                .add({symbol.st_value, symbol.st_size, name.substr(0, name.find('@'))});
        }
    }
}

} // namespace

SymbolTable::SymbolTable(std::initializer_list<const ElfFile*> files) {
    std::vector<const ElfFile*> sources(files);
    std::erase(sources, nullptr);
    if (std::ranges::none_of(sources, [](const ElfFile* file) { return file->section(".symtab") != nullptr; })) {
        for (const ElfFile* file : files) {
            if (auto embedded = file != nullptr ? open_mini_debug_info(*file) : nullptr) {
                sources.push_back(embedded_files_.emplace_back(std::move(embedded)).get());
            }
        }
    }
    // Four passes take less time than a sorted copy of a million symbols, and far less memory.
    for (const Obscurity obscurity : {Obscurity{false, false}, {false, true}, {true, false}, {true, true}}) {
        for (const ElfFile* file : sources) {
            read_symbols(*file, obscurity, *this);
        }
    }
    functions.seal([this](const Symbol& kept, const Symbol& other) {
        if (other.name != kept.name) {
            other_function_names_.push_back(other);
        }
    });
    variables.seal();
}

std::vector<std::string_view> SymbolTable::function_names_at(std::uint64_t address) const {
    const Symbol* const symbol = functions.find(address);
    if (symbol == nullptr) {
        return {};
    }
    std::vector<std::string_view> names{symbol->name};
    for (auto other = std::ranges::lower_bound(other_function_names_, symbol->address, {}, &Symbol::address);
         other != other_function_names_.end() && other->address == symbol->address; ++other) {
        names.push_back(other->name);
    }
    return names;
}

} // namespace memsample
