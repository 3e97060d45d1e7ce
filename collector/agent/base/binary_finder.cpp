// glibc has `_dl_find_object` for this since 2.35. Before that there is only `dl_iterate_phdr`, whose lock the caller
// of a hook may be waiting for, and which a fork can leave held. So there the loader's list is read without the lock.

#include "base/binary_finder.hpp"

#include "base/library.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "support/page_size.hpp"

#include <dlfcn.h>

namespace memsample::agent {
namespace {

#ifdef DLFO_EH_SEGMENT_TYPE
static_assert(sizeof(LoadedBinary) == sizeof(dl_find_object) &&
              offsetof(LoadedBinary, known_unwind_index) == offsetof(dl_find_object, dlfo_eh_frame));
#endif

int (*find_by_loader)(std::uint64_t, LoadedBinary*) = nullptr;
/// The entries up to this one are never freed.
const link_map* last_lasting_entry = nullptr;
/// The private part of an entry has its binary's start at this word, and its end at the next; 0 if that wasn't found.
std::size_t start_word = 0;

const std::uint64_t* words_of(const link_map& entry) {
    return reinterpret_cast<const std::uint64_t*>(&entry);
}

/// The agent knows its own start and end, and looks for them in its own entry.
std::size_t find_start_word(const link_map& own) {
    constexpr std::size_t searched_words = 136;
    for (std::size_t index = sizeof own / 8; index < searched_words; ++index) {
        if (words_of(own)[index] == word_of(__ehdr_start) &&
            words_of(own)[index + 1] - word_of(_end) < largest_page_bytes) {
            return index;
        }
    }
    return 0;
}

/// Another thread's `dlclose` may have freed the entry, and its memory may hold anything by now.
bool is_still_listed(const link_map* entry, const link_map* previous) {
    const std::uint64_t last_word = word_of(entry) + 8 * (start_word + 1);
    return may_make_system_calls() && is_readable(word_of(entry)) &&
           (page_start(last_word) == page_start(word_of(entry)) || is_readable(last_word)) && entry->l_prev == previous;
}

[[gnu::noinline]] bool find_in_list(std::uint64_t address, LoadedBinary& found) {
    // A walk that loses its way starts again, since the list is whole once the other thread has passed.
    int restarts_left = 3;
    bool is_lasting = true;
    const link_map* previous = nullptr;
    for (const link_map* entry = ::_r_debug.r_map; entry != nullptr && start_word != 0;) {
        if (!is_lasting && !is_still_listed(entry, previous)) {
            previous = last_lasting_entry;
            entry = restarts_left-- > 0 ? __atomic_load_n(&previous->l_next, __ATOMIC_ACQUIRE) : nullptr;
            continue;
        }
        found.start = words_of(*entry)[start_word];
        found.end = words_of(*entry)[start_word + 1];
        if (address >= found.start && address < found.end) {
            found.map = entry;
            found.known_unwind_index = nullptr;
            return true;
        }
        is_lasting = is_lasting && entry != last_lasting_entry;
        previous = entry;
        entry = __atomic_load_n(&entry->l_next, __ATOMIC_ACQUIRE);
    }
    return false;
}

} // namespace

const std::uint8_t* LoadedBinary::unwind_index() const {
    if (find_by_loader != nullptr) {
        return known_unwind_index;
    }
    for (const Elf64_Phdr& part : program_headers_at(start)) {
        if (part.p_type == PT_GNU_EH_FRAME) {
            return std::bit_cast<const std::uint8_t*>(map->l_addr + part.p_vaddr);
        }
    }
    return nullptr;
}

void start_binary_finder() {
    find_by_loader = reinterpret_cast<decltype(find_by_loader)>(find_next_definition({"_dl_find_object"}));
    for (const link_map* entry = ::_r_debug.r_map; entry != nullptr && find_by_loader == nullptr;
         entry = entry->l_next) {
        start_word = entry->l_ld == ::_DYNAMIC ? find_start_word(*entry) : start_word;
        last_lasting_entry = entry;
    }
}

bool find_binary(std::uint64_t address, LoadedBinary& found) {
    return find_by_loader != nullptr ? find_by_loader(address, &found) == 0 : find_in_list(address, found);
}

std::span<const Elf64_Phdr> program_headers_at(std::uint64_t start) {
    const auto& header = *std::bit_cast<const Elf64_Ehdr*>(start);
    const bool is_header = header.e_ident[EI_MAG0] == ELFMAG0 && header.e_ident[EI_MAG1] == ELFMAG1 &&
                           header.e_ident[EI_MAG2] == ELFMAG2 && header.e_ident[EI_MAG3] == ELFMAG3;
    if (!is_header || header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > smallest_page_bytes) {
        return {};
    }
    return {std::bit_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum};
}

} // namespace memsample::agent
