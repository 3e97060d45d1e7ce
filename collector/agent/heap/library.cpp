#include "heap/library.hpp"

#include "base/process.hpp"
#include "support/page_size.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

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

/// Empty if they can't be found.
std::span<const Elf64_Phdr> program_headers(const link_map& map) {
    if (&map == ::_r_debug.r_map) {
        return {std::bit_cast<const Elf64_Phdr*>(::getauxval(AT_PHDR)), ::getauxval(AT_PHNUM)};
    }
    // The loader can't find a library until it has relocated it. Nearly all are linked to start at 0.
    dl_find_object found{};
    const std::uint64_t start = ::_dl_find_object(map.l_ld, &found) == 0 ? word_of(found.dlfo_map_start) : map.l_addr;
    const auto* const header = std::bit_cast<const Elf64_Ehdr*>(start);
    if (!is_readable(start) || skip_start(std::bit_cast<const char*>(start), ELFMAG) == nullptr ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > smallest_page_bytes) {
        return {};
    }
    return {std::bit_cast<const Elf64_Phdr*>(start + header->e_phoff), header->e_phnum};
}

int protection_of(const Elf64_Phdr& part) {
    return PROT_READ | ((part.p_flags & PF_W) != 0 ? PROT_WRITE : 0) | ((part.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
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
           ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT && ELF64_ST_TYPE(symbol.st_info) != STT_TLS;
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

LibraryEditor::LibraryEditor(const link_map& map) : map_(map) {}

/// A whole segment is opened at once, so that its mapping is not split.
LibraryEditor::Pages LibraryEditor::pages_around(std::uint64_t address) const {
    dl_find_object found{};
    const bool is_relocated = ::_dl_find_object(map_.l_ld, &found) == 0;
    Pages pages;
    for (const Elf64_Phdr& part : program_headers(map_)) {
        const std::uint64_t start = page_start(map_.l_addr + part.p_vaddr);
        const std::uint64_t end = map_.l_addr + part.p_vaddr + part.p_memsz;
        if (part.p_type == PT_GNU_RELRO && is_relocated && address >= start && address < page_start(end)) {
            return {start, page_start(end), PROT_READ};
        }
        if (part.p_type == PT_LOAD && address >= start && address < end) {
            pages = {start, end, protection_of(part)};
        }
    }
    return pages;
}

bool LibraryEditor::write(std::uint64_t address, std::uint64_t value) {
    if (address < opened_.start || address >= opened_.end) {
        close();
        const Pages pages = pages_around(address);
        if (pages.start == pages.end) {
            return false;
        }
        if ((pages.protection & PROT_WRITE) == 0) {
            if (system_call(SYS_mprotect, pages.start, pages.end - pages.start, pages.protection | PROT_WRITE) != 0) {
                return false;
            }
            opened_ = pages;
        }
    }
    *std::bit_cast<volatile std::uint64_t*>(address) = value;
    return true;
}

void LibraryEditor::close() {
    if (opened_.start != opened_.end) {
        system_call(SYS_mprotect, opened_.start, opened_.end - opened_.start, opened_.protection);
        opened_ = {};
    }
}

} // namespace memsample::agent
