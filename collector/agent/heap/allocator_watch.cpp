#include "heap/allocator_watch.hpp"

#include "base/binary_finder.hpp"
#include "base/hook_table.hpp"
#include "base/notes.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "heap/detours.hpp"
#include "heap/library_editor.hpp"
#include "support/architecture.hpp"

#include <algorithm>
#include <utility>

namespace memsample::agent {
namespace {

/// The loader's list for one namespace. Only from version 2 on, in glibc 2.35, does it lead to the next.
struct LinkNamespace {
    r_debug base;
    const LinkNamespace* r_next;
};

/// The program may have a copy of `_r_debug` that is never updated.
const LinkNamespace* first_namespace = nullptr;
const link_map* own_library = nullptr;
/// The program may have replaced it with one that takes no lock.
decltype(&::dl_iterate_phdr) iterate_libraries = nullptr;
std::uint64_t libraries_seen = 0;
std::uint64_t lowest_diverted = UINT64_MAX;
std::uint64_t highest_diverted = 0;
std::atomic<bool> has_found_other_allocator = false;

/// It would be most of a hook's frame.
constinit thread_local LoadedBinary found_library{};

const link_map* library_at(const void* address) {
    return find_binary(word_of(address), found_library) ? found_library.map : nullptr;
}

bool is_c_library(const Library& library) {
    return library.defines("gnu_get_libc_version");
}

/// The program's calls of its own allocator can't be seen, so seeing some others would only mislead.
bool may_be_watched(const link_map& map) {
    return &map != own_library && &map != ::_r_debug.r_map;
}

/// At the start, none of the program's code has run that could forbid a system call.
bool may_edit_libraries() {
    return loader_code.bytes == 0 || may_make_system_calls();
}

void admit_unseen_calls(const link_map& map) {
    write_note({.kind = NoteKind::frees_unseen});
    const std::string_view path = map.l_name;
    note_obstacle(Obstacle::unwatched_allocator, path.empty() ? nullptr : map.l_name + (path.rfind('/') + 1));
}

/// The exported hook that calls `function`, so that its address is the same for all who take it; 0 if there is none.
std::uint64_t hook_around(std::uint64_t function) {
    for (std::size_t index = 0; index <= static_cast<std::size_t>(Hook::of_mremap); ++index) {
        if (word_of(next_functions[index]) == function) {
            const Library agent(*own_library);
            return agent.address_of(*agent.find({name_of_hook(static_cast<Hook>(index)), ""}));
        }
    }
    return 0;
}

/// What was put in the place of `function`; 0 if nothing was.
std::uint64_t stand_in_for(std::uint64_t function) {
    if (function < lowest_diverted || function > highest_diverted) {
        return 0;
    }
    const std::uint64_t hook = hook_around(function);
    return hook != 0 ? hook : detour_around(function);
}

/// False if its calls will go unseen.
bool divert(const Library& library, LibraryEditor& editor, Elf64_Sym& symbol, Signature signature) {
    const std::uint64_t function = library.address_of(symbol);
    if (is_agent_code(function)) {
        return true;
    }
    // An indirect function's value is that of its resolver, which may not be called yet.
    if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC || !may_edit_libraries()) {
        return false;
    }
    lowest_diverted = std::min(lowest_diverted, function);
    highest_diverted = std::max(highest_diverted, function);
    const std::uint64_t hook = hook_around(function);
    const std::uint64_t target = hook != 0 ? hook : make_detour(library, function, signature);
    return target != 0 && editor.write(word_of(&symbol.st_value), target - library.map().l_addr);
}

void divert_entries(const link_map& map, bool is_relocated) {
    const Library library(map);
    LibraryEditor editor(map, is_relocated);
    bool is_whole = true;
    for (const EntryFamily& family : entry_families()) {
        if (!library.defines(family.witness) || (!family.is_in_c_library && is_c_library(library))) {
            continue;
        }
        has_found_other_allocator = has_found_other_allocator || !is_c_library(library);
        for (const AllocatorEntry& entry : family.entries) {
            Signature signature = entry.signature;
            signature.takes_heap = family.takes_heap;
            for (Elf64_Sym* symbol = nullptr;
                 (symbol = library.find({family.prefix, entry.name}, symbol)) != nullptr;) {
                is_whole = divert(library, editor, *symbol, signature) && is_whole;
            }
        }
    }
    if (!is_whole) {
        admit_unseen_calls(map);
    }
}

/// Whether a relocation of this type puts the address of a symbol in a word.
constexpr bool stores_address(std::uint64_t type) {
    return is_x86_64 ? type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64
                     : type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

/// Changes the addresses that the loader has bound before the agent could start.
void rebind(const link_map& map) {
    const Library library(map);
    // An allocator's calls of itself are of no interest, and would only be slowed.
    if (&map == own_library || (may_be_watched(map) && library.defines("malloc"))) {
        return;
    }
    LibraryEditor editor(map, true);
    for (const std::span<const Elf64_Rela> table : library.relocations()) {
        for (const Elf64_Rela& relocation : table) {
            const std::uint64_t type = ELF64_R_TYPE(relocation.r_info);
            const std::uint64_t place = map.l_addr + relocation.r_offset;
            if (!stores_address(type) || place % 8 != 0) {
                continue;
            }
            const std::uint64_t target = stand_in_for(*std::bit_cast<const std::uint64_t*>(place));
            if (target != 0 && !editor.write(place, target)) {
                return admit_unseen_calls(map);
            }
        }
    }
}

const LinkNamespace* next_namespace(const LinkNamespace& space) {
    return space.base.r_version >= 2 ? space.r_next : nullptr;
}

/// Runs under the lock of the loader's lists. New libraries are the last ones of a list that is growing.
int divert_new_libraries(dl_phdr_info* first, std::size_t /*size*/, void* /*closure*/) {
    const std::uint64_t added = first->dlpi_adds - std::exchange(libraries_seen, first->dlpi_adds);
    for (const LinkNamespace* space = first_namespace; space != nullptr && added > 0; space = next_namespace(*space)) {
        const link_map* map = space->base.r_state == r_debug::RT_ADD ? space->base.r_map : nullptr;
        while (map != nullptr && map->l_next != nullptr) {
            map = map->l_next;
        }
        for (std::uint64_t left = added; map != nullptr && left > 0; map = map->l_prev, --left) {
            if (may_be_watched(*map)) {
                divert_entries(*map, false);
            }
        }
    }
    return 1;
}

int count_libraries(dl_phdr_info* first, std::size_t /*size*/, void* /*closure*/) {
    libraries_seen = first->dlpi_adds;
    return 1;
}

void watch_loader() {
    const link_map* loader = ::_r_debug.r_map;
    while (loader != nullptr && loader->l_addr != ::_r_debug.r_ldbase) {
        loader = loader->l_next;
    }
    first_namespace =
        static_cast<const LinkNamespace*>(find_next_definition({.prefix = "_r_debug", .is_variable = true}));
    iterate_libraries = reinterpret_cast<decltype(iterate_libraries)>(find_next_definition({"dl_iterate_phdr"}));
    if (loader == nullptr || library_at(loader->l_ld) == nullptr) {
        return admit_unseen_calls(*::_r_debug.r_map);
    }
    iterate_libraries(count_libraries, nullptr);
    loader_code = {found_library.start, found_library.end - found_library.start};
}

} // namespace

LoaderCode loader_code{};

void watch_allocators() {
    own_library = library_at(__ehdr_start);
    // A program that only takes a function's address has a stub, which dlsym would mistake for a definition.
    if (const Library program(*::_r_debug.r_map); program.defines("malloc") || program.defines("calloc")) {
        note_obstacle(Obstacle::own_allocator);
    }
    for (const link_map* map = ::_r_debug.r_map; map != nullptr; map = map->l_next) {
        if (may_be_watched(*map)) {
            divert_entries(*map, true);
        }
    }
    for (const link_map* map = ::_r_debug.r_map; map != nullptr; map = map->l_next) {
        rebind(*map);
    }
    watch_loader();
}

[[gnu::noinline]] void watch_new_libraries(std::size_t element_bytes) {
    // The loader also allocates a new thread's table of thread-local storage, and holds no lock then.
    constexpr std::size_t bytes_of_storage_entry = 16;
    if (element_bytes == bytes_of_storage_entry || !takes_notes()) {
        return;
    }
    for (const LinkNamespace* space = first_namespace; space != nullptr; space = next_namespace(*space)) {
        if (space->base.r_state == r_debug::RT_ADD) {
            iterate_libraries(divert_new_libraries, nullptr);
            return;
        }
    }
    // No list that can be reached is growing, so this is a `dlmopen` under a glibc that hides its namespaces.
    constexpr std::size_t bytes_of_version_entry = 24;
    if (element_bytes == bytes_of_version_entry && first_namespace->base.r_version < 2) {
        admit_unseen_calls(*::_r_debug.r_map);
    }
}

[[gnu::noinline]] bool is_in_allocator(const void* address) {
    const link_map* const map = has_found_other_allocator ? library_at(address) : nullptr;
    if (map == nullptr || !may_be_watched(*map)) {
        return false;
    }
    const Library library(*map);
    return library.defines("malloc") && !is_c_library(library);
}

bool has_other_allocator() {
    return has_found_other_allocator.load(std::memory_order_relaxed);
}

} // namespace memsample::agent
