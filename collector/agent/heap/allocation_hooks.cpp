// The malloc family and mmap. Each calls the next definition, so the program keeps its allocator.

#include "heap/sampler.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/hook_table.hpp"

#include <sys/mman.h>

#define CALLER __builtin_return_address(0)
#define DEFINE_EXPORTED(result, name, parameters)                                                                      \
    result hook_##name parameters EXPORTED_AS(name);                                                                   \
    result hook_##name parameters

namespace memsample::agent {
namespace {

using std::size_t;

/// From before the call: once that has freed the memory, another thread may get it.
std::uint64_t time_if_noting() {
    return takes_notes() ? read_clock(CLOCK_MONOTONIC) : 0;
}

void* reallocate(void* old, size_t size, const void* caller) {
    const std::uint64_t weight = untrack(old);
    const std::uint64_t time = weight != 0 ? time_if_noting() : 0;
    void* const block = call_next<void*>(Hook::of_realloc, old, size);
    if (weight != 0 && (block != nullptr || size == 0)) {
        write_guarded({.address = word_of(old), .kind = NoteKind::freed}, nullptr, 0, time);
    } else if (weight != 0 && !tracks_all_blocks) {
        tracked_blocks.add(word_of(old), weight);
    }
    return note_allocation(block, size, caller);
}

long map(const Words& words, const void* caller) {
    const auto [place, size, protection, flags, descriptor, offset, unused] = words;
    const long address =
        watch(Hook::of_mmap, words, (flags & MAP_FIXED) != 0 && may_have_translated(place, place + size));
    // What can't be touched is only a reservation.
    const bool is_memory = (flags & MAP_ANONYMOUS) != 0 && static_cast<int>(protection) != PROT_NONE;
    if (address != -1 && (is_memory || (flags & MAP_FIXED) != 0) && !is_in_allocator(caller)) {
        note_mapping(is_memory ? NoteKind::mapped : NoteKind::unmapped, address, size);
    }
    return address;
}

long unmap(const Words& words, const void* caller) {
    const std::uint64_t time = time_if_noting();
    const long result = watch(Hook::of_munmap, words, may_have_translated(words[0], words[0] + words[1]));
    if (static_cast<int>(result) == 0 && !is_in_allocator(caller)) {
        note_mapping(NoteKind::unmapped, words[0], words[1], time);
    }
    return result;
}

long remap(const Words& words, const void* caller) {
    const std::uint64_t time = time_if_noting();
    const long address = watch(Hook::of_mremap, words, may_have_translated(words[0], words[0] + words[1]));
    if (address != -1 && !is_in_allocator(caller)) {
        note_mapping(NoteKind::unmapped, words[0], words[1], time);
        note_mapping(NoteKind::remapped, address, words[2]);
    }
    return address;
}

} // namespace

DEFINE_EXPORTED(void*, malloc, (size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_malloc, size), size, CALLER);
}

DEFINE_EXPORTED(void, free, (void* block)) {
    note_free(block);
    call_next<void>(Hook::of_free, block);
}

DEFINE_EXPORTED(void*, calloc, (size_t count, size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_calloc, count, size), count * size, CALLER);
}

DEFINE_EXPORTED(void*, realloc, (void* old, size_t size)) {
    return reallocate(old, size, CALLER);
}

DEFINE_EXPORTED(int, posix_memalign, (void** block, size_t alignment, size_t size)) {
    const int error = call_next<int>(Hook::of_posix_memalign, block, alignment, size);
    note_allocation(error == 0 ? *block : nullptr, size, CALLER);
    return error;
}

DEFINE_EXPORTED(void*, aligned_alloc, (size_t alignment, size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_aligned_alloc, alignment, size), size, CALLER);
}

DEFINE_EXPORTED(void*, memalign, (size_t alignment, size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_memalign, alignment, size), size, CALLER);
}

DEFINE_EXPORTED(void*, valloc, (size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_valloc, size), size, CALLER);
}

DEFINE_EXPORTED(void*, pvalloc, (size_t size)) {
    return note_allocation(call_next<void*>(Hook::of_pvalloc, size), size, CALLER);
}

DEFINE_HOOK(mmap, map(words, CALLER))
DEFINE_HOOK(mmap64, map(words, CALLER))
DEFINE_HOOK(munmap, unmap(words, CALLER))
DEFINE_HOOK(mremap, remap(words, CALLER))

// For new_hooks.cpp. glibc's reallocarray and libstdc++'s `new` need none, as they call the hooks above.

DEFINE_EXPORTED(bool, memsample_is_in_allocator, (const void* code)) {
    return is_in_allocator(code);
}

DEFINE_EXPORTED(void*, memsample_note_allocation, (void* block, size_t size, const void* caller)) {
    return note_allocation(block, size, caller);
}

DEFINE_EXPORTED(void, memsample_note_free, (void* block)) {
    note_free(block);
}

} // namespace memsample::agent
