#include "heap/detours.hpp"

#include "base/process.hpp"
#include "heap/detour_layout.h"
#include "heap/mapping_hooks.hpp"
#include "heap/sampler.hpp"

#include <algorithm>

namespace memsample::agent {

struct Detour {
    const void* gate;
    std::uint64_t function;
    std::uint64_t helper; ///< for a heap's end, the function that lists its pages
    Signature signature;
};
static_assert(sizeof(Detour) == DETOUR_BYTES);

#pragma GCC visibility push(hidden)
extern "C" {
constinit std::array<Detour, DETOUR_COUNT> memsample_detours{};
extern const char memsample_detour_stubs[], memsample_allocating_gate[], memsample_freeing_gate[],
    memsample_general_gate[];
}
#pragma GCC visibility pop

namespace {

std::size_t detours_made = 0;

template <class... Arguments> long call_address(std::uint64_t function, Arguments... arguments) {
    return std::bit_cast<long (*)(Arguments...)>(function)(arguments...);
}

/// A request too large for a word fails, and must not look like one for nothing.
std::size_t size_asked(Signature signature, const long* arguments) {
    std::size_t size = arguments[signature.size_argument];
    if (signature.is_counted && __builtin_mul_overflow(size, word_of(arguments[signature.size_argument + 1]), &size)) {
        return SIZE_MAX;
    }
    return size;
}

/// Volatile, or the compiler would call the C library's `strlen`, whose work would look like the program's.
std::size_t bytes_of_text(const volatile char* text) {
    std::size_t bytes = 0;
    while (text != nullptr && text[bytes++] != '\0') {
    }
    return bytes;
}

/// The first members of mimalloc's `mi_heap_area_t`.
struct HeapPage {
    std::uint64_t start;
    std::uint64_t bytes;
};

bool note_end_of_page(const void* /*heap*/, const HeapPage* page) {
    write_note({.address = page->start, .size = page->bytes, .kind = NoteKind::freed_together});
    return true;
}

/// Calls a function that changes a block's size.
[[gnu::always_inline]] inline long call_resizer(Signature signature, const Words& words, const void* caller) {
    const long* const arguments = &words[signature.takes_heap ? 1 : 0];
    const bool is_indirect = signature.effect == Effect::reallocates_into;
    void** const holder = is_indirect ? std::bit_cast<void**>(arguments[0]) : nullptr;
    void* const old = holder != nullptr ? *holder : std::bit_cast<void*>(arguments[0]);
    std::size_t size = size_asked(signature, arguments);

    const Resizing resizing(old);
    const long result = forward(Hook::of_detour, words);
    void* block = std::bit_cast<void*>(result);
    if (is_indirect) {
        block = holder != nullptr && static_cast<int>(result) == 0 ? *holder : nullptr;
    } else if (signature.effect == Effect::resizes_in_place) {
        block = word_of(result) >= size ? old : nullptr;
        size += std::min(word_of(result) - size, word_of(arguments[2]));
    }
    resizing.end(block != nullptr || size == 0 || signature.effect == Effect::reallocates_or_frees);
    note_allocation(block, size, caller);
    return result;
}

[[gnu::noinline]] ALLOCATION_CALL long call_allocator(const Detour& detour, const Words& words, const void* caller) {
    const Signature signature = detour.signature;
    const long* const arguments = &words[signature.takes_heap ? 1 : 0];
    if (signature.effect == Effect::destroys_heap) {
        if (detour.helper != 0 && arguments[0] != 0 && takes_notes()) {
            call_address(detour.helper, arguments[0], false, note_end_of_page, nullptr);
        }
        return forward(Hook::of_detour, words);
    }
    if (signature.effect != Effect::allocates && signature.effect != Effect::allocates_into &&
        signature.effect != Effect::copies_text) {
        return call_resizer(signature, words, caller);
    }
    const long result = forward(Hook::of_detour, words);
    void* block = std::bit_cast<void*>(result);
    if (signature.effect == Effect::allocates_into) {
        block = static_cast<int>(result) == 0 ? *std::bit_cast<void**>(arguments[0]) : nullptr;
    }
    note_allocation(block,
                    signature.effect == Effect::copies_text ? bytes_of_text(static_cast<const char*>(block))
                                                            : size_asked(signature, arguments),
                    caller);
    return result;
}

const void* gate_for(Signature signature) {
    if (signature == Signature{Effect::allocates}) {
        return memsample_allocating_gate;
    }
    return signature.effect == Effect::frees ? memsample_freeing_gate : memsample_general_gate;
}

std::uint64_t stub_of(std::size_t index) {
    return word_of(memsample_detour_stubs) + index * DETOUR_STUB_BYTES;
}

} // namespace

extern "C" ALLOCATION_CALL void* memsample_allocate_by_detour(long size, long b, long c, long d, long e,
                                                              const Detour& detour) {
    return note_allocation(std::bit_cast<void*>(call_address(detour.function, size, b, c, d, e)), size,
                           __builtin_return_address(0));
}

extern "C" long memsample_free_by_detour(void* block, long b, long c, long /*d*/, long /*e*/, const Detour& detour) {
    note_free(block);
    return call_address(detour.function, block, b, c);
}

extern "C" long memsample_call_by_detour(long a, long b, long c, long d, long e, long f, const Detour& detour,
                                         const void* caller) {
    const Words words{a, b, c, d, e, f, static_cast<long>(detour.function)};
    switch (detour.signature.effect) {
    case Effect::maps:
        return map_memory(Hook::of_detour, words, caller);
    case Effect::unmaps:
        return unmap_memory(Hook::of_detour, words);
    case Effect::remaps:
        return remap_memory(Hook::of_detour, words, caller);
    default:
        return call_allocator(detour, words, caller);
    }
}

std::uint64_t make_detour(const Library& library, std::uint64_t function, Signature signature) {
    // One function can have several names, and a library that is loaded again tends to come to the same place.
    std::size_t index = 0;
    while (index < detours_made &&
           (memsample_detours[index].function != function || memsample_detours[index].signature != signature)) {
        ++index;
    }
    if (index == memsample_detours.size()) {
        return 0;
    }
    const Elf64_Sym* const lister =
        signature.effect == Effect::destroys_heap ? library.find({"mi_", "heap_visit_blocks"}) : nullptr;
    memsample_detours[index] = {gate_for(signature), function, lister != nullptr ? library.address_of(*lister) : 0,
                                signature};
    detours_made = std::max(detours_made, index + 1);
    return stub_of(index);
}

std::uint64_t detour_around(std::uint64_t function) {
    for (std::size_t index = 0; index < detours_made; ++index) {
        if (memsample_detours[index].function == function) {
            return stub_of(index);
        }
    }
    return 0;
}

} // namespace memsample::agent
