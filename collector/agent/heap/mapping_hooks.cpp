#include "heap/mapping_hooks.hpp"

#include "base/binary_finder.hpp"
#include "base/c_library.hpp"
#include "base/limits.hpp"
#include "base/tracer_link.hpp"
#include "heap/allocator_watch.hpp"
#include "heap/frame_walk.hpp"
#include "heap/sampler.hpp"

#include <link.h>
#include <sys/mman.h>

namespace memsample::agent {
namespace {

const long* arguments_of(Hook hook, const Words& words) {
    return &words[hook == Hook::of_syscall ? 1 : 0];
}

bool holds_translated_code(long start, long size) {
    return tracer::may_have_translated(start, start + size);
}

long change_mappings(Hook hook, const Words& words, bool replaces_code) {
    const long result = replaces_code ? tracer::watch(hook, words) : forward(hook, words);
    return result == -1 && make_room_under_limit() ? forward(hook, words) : result;
}

[[gnu::noinline]] void note_unmapped(std::uint64_t start, std::uint64_t size, std::uint64_t time) {
    write_note({.address = start, .size = size, .kind = NoteKind::unmapped}, nullptr, 0, time);
}

/// A handle is the library's entry in the loader's list.
long close_library(const Words& words) {
    const auto* const entry = std::bit_cast<const link_map*>(words[0]);
    LoadedBinary library;
    const bool is_found = takes_notes() && entry != nullptr && find_binary(word_of(entry->l_ld), library);
    const std::uint64_t start = library.start;
    const std::uint64_t end = library.end;
    const long result = tracer::watch(Hook::of_dlclose, words);
    // A time from before the call would be before its destructors. One from after is safe only with no other thread,
    // which could have mapped something there. Otherwise the range keeps its name until the next mapping.
    const std::uint64_t time = time_if_noting();
    forget_unwind_rules();
    if (is_found && is_known_single_threaded() && !find_binary(start, library)) {
        note_unmapped(start, end - start, time);
    }
    return result;
}

} // namespace

[[gnu::noinline]] ALLOCATION_CALL long map_memory(Hook hook, const Words& words, const void* caller) {
    const long* const arguments = arguments_of(hook, words);
    const long size = arguments[1];
    const bool replaces = (arguments[3] & MAP_FIXED) != 0;
    const std::uint64_t time = replaces ? time_if_noting() : 0;
    const long address = change_mappings(hook, words, replaces && holds_translated_code(arguments[0], size));
    if (address != -1 && replaces) {
        note_unmapped(address, size, time);
    }
    // What can't be touched is only a reservation.
    if (address != -1 && (arguments[3] & MAP_ANONYMOUS) != 0 && static_cast<int>(arguments[2]) != PROT_NONE) {
        note_mapping(NoteKind::mapped, address, size, !is_in_allocator(caller));
    }
    return address;
}

long unmap_memory(Hook hook, const Words& words) {
    const long* const arguments = arguments_of(hook, words);
    const std::uint64_t time = time_if_noting();
    const long result =
        holds_translated_code(arguments[0], arguments[1]) ? tracer::watch(hook, words) : forward(hook, words);
    if (static_cast<int>(result) == 0) {
        note_unmapped(arguments[0], arguments[1], time);
    }
    return result;
}

[[gnu::noinline]] ALLOCATION_CALL long remap_memory(Hook hook, const Words& words, const void* caller) {
    const long* const arguments = arguments_of(hook, words);
    const long flags = arguments[3];
    const std::uint64_t time = time_if_noting();
    const long address =
        change_mappings(hook, words,
                        holds_translated_code(arguments[0], arguments[1]) ||
                            ((flags & MREMAP_FIXED) != 0 && holds_translated_code(arguments[4], arguments[2])));
    if (address != -1) {
        note_unmapped(arguments[0], (flags & MREMAP_DONTUNMAP) != 0 ? 0 : arguments[1], time);
        note_mapping(NoteKind::remapped, address, arguments[2], !is_in_allocator(caller));
    }
    return address;
}

DEFINE_HOOK(mmap, map_memory(Hook::of_mmap, words, __builtin_return_address(0)))
DEFINE_HOOK(mmap64, map_memory(Hook::of_mmap, words, __builtin_return_address(0)))
DEFINE_HOOK(munmap, unmap_memory(Hook::of_munmap, words))
DEFINE_HOOK(mremap, remap_memory(Hook::of_mremap, words, __builtin_return_address(0)))
DEFINE_HOOK(dlclose, close_library(words))

} // namespace memsample::agent
