#include "elf/symbol_search.hpp"

#include <gelf.h>

namespace memsample {
namespace {

template <class Visit> void for_each_definition(const ElfFile& elf, Elf_Scn* section, Visit visit) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) {
        return;
    }
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        if (const char* const name = elf_strptr(elf.handle(), header.sh_link, symbol.st_name);
            name != nullptr && symbol.st_shndx != SHN_UNDEF) {
            visit(symbol, std::string_view(name));
        }
    }
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
    return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

bool is_standard_crate(std::string_view counted_name) {
    return starts_with_any(counted_name, {"4core", "5alloc", "3std", "9hashbrown"});
}

} // namespace

std::optional<Symbol> find_export(const ElfFile& elf, std::string_view name) {
    std::optional<Symbol> found;
    for_each_definition(elf, elf.section(".dynsym"), [&](const GElf_Sym& symbol, std::string_view own_name) {
        if (own_name == name) {
            found = {symbol.st_value, symbol.st_size, own_name};
        }
    });
    return found;
}

std::optional<Symbol> find_import(const ElfFile& elf, std::uint64_t slot_address) {
    Elf_Scn* const symbols = elf.section(".dynsym");
    Elf_Data* const relocations = elf_getdata(elf.section(".rela.plt"), nullptr);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(relocations, index, &relocation) != nullptr; ++index) {
        if (relocation.r_offset != slot_address) {
            continue;
        }
        const auto number = static_cast<int>(GELF_R_SYM(relocation.r_info));
        GElf_Shdr header;
        GElf_Sym symbol;
        if (gelf_getshdr(symbols, &header) == nullptr ||
            gelf_getsym(elf_getdata(symbols, nullptr), number, &symbol) == nullptr) {
            break;
        }
        const char* const name = elf_strptr(elf.handle(), header.sh_link, symbol.st_name);
        return Symbol{symbol.st_shndx != SHN_UNDEF ? symbol.st_value : 0, symbol.st_size, name != nullptr ? name : ""};
    }
    return std::nullopt;
}

bool is_standard_symbol(std::string_view mangled) {
    if (mangled.starts_with("_R")) {
        // In Rust's v0 scheme, the first crate is the one that defines it. Its hash ends with an underscore.
        const std::size_t end_of_hash = mangled.find('_', mangled.find("Cs"));
        return end_of_hash != std::string_view::npos && is_standard_crate(mangled.substr(end_of_hash + 1));
    }
    if (!mangled.starts_with("_Z")) {
        return false;
    }
    // These mark a local or nested name, and a member function's qualifiers.
    const std::string_view scope = without_leading(mangled.substr(2), "ZNVKRO");
    return starts_with_any(scope, {"St", "Sa", "Sb", "Ss", "Si", "So", "Sd", "9__gnu_cxx"}) ||
           is_standard_crate(scope) ||
           starts_with_any(without_leading(scope, "0123456789"),
                           {"_$LT$core..", "_$LT$alloc..", "_$LT$std..", "_$LT$hashbrown..", "_$LT$T$u20$as$u20$"});
}

ExtentIndex<FunctionExtent> find_standard_functions(std::shared_ptr<const File> binary) {
    ExtentIndex<FunctionExtent> functions;
    // It is opened anew, so that the names of a large program leave memory again.
    if (const std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(binary))) {
        Elf_Scn* const full = elf->section(".symtab");
        for_each_definition(*elf, full != nullptr ? full : elf->section(".dynsym"),
                            [&](const GElf_Sym& symbol, std::string_view name) {
                                if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && is_standard_symbol(name)) {
                                    functions.add({symbol.st_value, symbol.st_size});
                                }
                            });
    }
    functions.seal();
    return functions;
}

} // namespace memsample
