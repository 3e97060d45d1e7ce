#include "base/library.hpp"

#include "protocol/system.hpp"

#include <sys/auxv.h>

#include <algorithm>

namespace memsample::agent {
namespace {

/// Returns what follows `start` in `text`; null if it starts otherwise. The C library's comparisons are avoided,
/// since the program may have replaced them.
const char* skip_start(const char* text, std::string_view start) {
    for (const char letter : start) {
        if (text == nullptr || *text++ != letter) {
            return nullptr;
        }
    }
    return text;
}

template <class Step> std::uint32_t hash_name(SymbolName name, std::uint32_t hash, Step step) {
    for (const std::string_view part : {name.prefix, name.rest}) {
        for (const char letter : part) {
            hash = step(hash, static_cast<unsigned char>(letter));
        }
    }
    return hash;
}

std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
    return std::max(one, other) - std::min(one, other);
}

/// An indirect function's value is that of its resolver.
void* resolve(std::uint64_t address, const Elf64_Sym& symbol) {
    const auto resolver = std::bit_cast<void* (*)(unsigned long)>(address);
    return ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC ? resolver(::getauxval(AT_HWCAP))
                                                          : std::bit_cast<void*>(address);
}

} // namespace

Library::Library(const link_map& map) : map_(map) {
    for (const Elf64_Dyn* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_SYMTAB) {
            symbols_ = std::bit_cast<Elf64_Sym*>(pointer_in(*entry));
        } else if (entry->d_tag == DT_STRTAB) {
            names_ = std::bit_cast<const char*>(pointer_in(*entry));
        } else if (entry->d_tag == DT_GNU_HASH) {
            gnu_hash_ = std::bit_cast<const std::uint32_t*>(pointer_in(*entry));
        } else if (entry->d_tag == DT_VERSYM) {
            versions_ = std::bit_cast<const Elf64_Versym*>(pointer_in(*entry));
        } else if (entry->d_tag == DT_HASH) {
            old_hash_ = std::bit_cast<const std::uint32_t*>(pointer_in(*entry));
        }
    }
}

/// The loader adds the base to such an entry unless the section is read-only. The right reading is near the section.
std::uint64_t Library::pointer_in(const Elf64_Dyn& entry) const {
    const std::uint64_t plain = entry.d_un.d_ptr;
    const std::uint64_t moved = plain + map_.l_addr;
    return distance(plain, word_of(map_.l_ld)) < distance(moved, word_of(map_.l_ld)) ? plain : moved;
}

std::uint64_t Library::value_of(std::int64_t tag) const {
    for (const Elf64_Dyn* entry = map_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) {
            return tag == DT_RELA || tag == DT_JMPREL ? pointer_in(*entry) : entry->d_un.d_val;
        }
    }
    return 0;
}

bool Library::is_outdated(const Elf64_Sym& symbol) const {
    constexpr Elf64_Versym is_hidden = 0x8000;
    return versions_ != nullptr && (versions_[&symbol - symbols_] & is_hidden) != 0;
}

bool Library::needs(std::string_view name) const {
    for (const Elf64_Dyn* entry = map_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_NEEDED && skip_start(names_ + entry->d_un.d_val, name) != nullptr) {
            return true;
        }
    }
    return false;
}

std::array<std::span<const Elf64_Rela>, 2> Library::relocations() const {
    const auto table = [this](std::int64_t start, std::int64_t bytes) {
        return std::span(std::bit_cast<const Elf64_Rela*>(value_of(start)), value_of(bytes) / sizeof(Elf64_Rela));
    };
    const std::span<const Elf64_Rela> of_data = table(DT_RELA, DT_RELASZ);
    return {of_data.subspan(std::min(value_of(DT_RELACOUNT), of_data.size())), table(DT_JMPREL, DT_PLTRELSZ)};
}

bool Library::is_definition_of(std::uint32_t index, SymbolName name) const {
    const Elf64_Sym& symbol = symbols_[index];
    const char* const end = skip_start(skip_start(names_ + symbol.st_name, name.prefix), name.rest);
    return end != nullptr && *end == '\0' && symbol.st_shndx != SHN_UNDEF &&
           (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) == name.is_variable &&
           ELF64_ST_TYPE(symbol.st_info) != STT_TLS;
}

Elf64_Sym* Library::find_by_gnu_hash(SymbolName name, const Elf64_Sym* after) const {
    const std::uint32_t hash =
        hash_name(name, 5381, [](std::uint32_t so_far, unsigned char letter) { return so_far * 33 + letter; });
    const std::uint32_t bucket_count = gnu_hash_[0];
    const std::uint32_t first_hashed = gnu_hash_[1];
    const std::uint32_t filter_words = gnu_hash_[2];
    const std::uint32_t* const buckets = gnu_hash_ + 4 + 2 * filter_words;
    const std::uint32_t* const hashes = buckets + bucket_count;
    // A bucket's symbols lie side by side, and the lowest bit of a hash marks the last.
    for (std::uint32_t index = bucket_count != 0 ? buckets[hash % bucket_count] : 0; index != 0; ++index) {
        const std::uint32_t own = hashes[index - first_hashed];
        if ((own | 1) == (hash | 1) && word_of(&symbols_[index]) > word_of(after) && is_definition_of(index, name)) {
            return &symbols_[index];
        }
        if ((own & 1) != 0) {
            break;
        }
    }
    return nullptr;
}

Elf64_Sym* Library::find_by_old_hash(SymbolName name, const Elf64_Sym* after) const {
    const std::uint32_t hash = hash_name(name, 0, [](std::uint32_t so_far, unsigned char letter) {
        const std::uint32_t shifted = (so_far << 4) + letter;
        return (shifted ^ (shifted >> 24 & 0xf0)) & 0x0fff'ffff;
    });
    const std::uint32_t bucket_count = old_hash_[0];
    const std::uint32_t* const buckets = old_hash_ + 2;
    const std::uint32_t* const links = buckets + bucket_count;
    const std::uint32_t first = bucket_count != 0 ? buckets[hash % bucket_count] : 0;
    for (std::uint32_t index = after != nullptr ? links[after - symbols_] : first; index != 0; index = links[index]) {
        if (is_definition_of(index, name)) {
            return &symbols_[index];
        }
    }
    return nullptr;
}

Elf64_Sym* Library::find(SymbolName name, const Elf64_Sym* after) const {
    if (symbols_ == nullptr || names_ == nullptr) {
        return nullptr;
    }
    if (gnu_hash_ != nullptr) {
        return find_by_gnu_hash(name, after);
    }
    return old_hash_ != nullptr ? find_by_old_hash(name, after) : nullptr;
}

void* find_next_definition(SymbolName name) {
    // The loader lists the libraries that a program starts with in the order in which it searches them.
    bool is_past_agent = false;
    for (const link_map* map = ::_r_debug.r_map; map != nullptr; map = map->l_next) {
        if (!is_past_agent) {
            is_past_agent = map->l_ld == ::_DYNAMIC;
            continue;
        }
        const Library library(*map);
        for (const Elf64_Sym* symbol = nullptr; (symbol = library.find(name, symbol)) != nullptr;) {
            if (!library.is_outdated(*symbol)) {
                return resolve(library.address_of(*symbol), *symbol);
            }
        }
    }
    return nullptr;
}

} // namespace memsample::agent
