// The malloc family and mmap, for libmemsample-try.so. A request that is not the site's goes on to the next definition.

#include "change/huge_pages.hpp"
#include "change/placement.hpp"
#include "change/site_match.hpp"
#include "heap/frame_walk.hpp"

namespace memsample::agent {
namespace {

using std::size_t;

/// Null if the request is left to the allocator, which also answers those that are not valid.
[[gnu::always_inline]] inline void* changed_block(const BlockRequest& request, const HookFrame* hook) {
    constexpr size_t most_alignment = size_t{1} << 30;
    const bool is_valid = std::has_single_bit(request.alignment) && request.alignment <= most_alignment;
    if (!is_valid || !is_chosen(request.size, hook)) {
        return nullptr;
    }
    return place_block({request.size, std::max(request.alignment, alignof(std::max_align_t)), request.is_zeroed});
}

/// `arguments` are for the next definition.
template <class... Arguments>
[[gnu::always_inline]] inline void* allocate(Hook next, const BlockRequest& request, const HookFrame* hook,
                                             Arguments... arguments) {
    if (void* const block = changed_block(request, hook)) {
        return block;
    }
    void* const block = call_next<void*>(next, arguments...);
    if (active_plan.watches_thread_heaps) {
        advise_heap_around(block);
    }
    return block;
}

[[gnu::always_inline]] inline long map_memory(const Words& words, const HookFrame* hook) {
    const bool is_changed =
        is_chosen(words[1], hook) && active_plan.change == Change::huge_pages && suits_huge_pages(words);
    return is_changed ? map_with_huge_pages(words) : forward(Hook::of_mmap, words);
}

long close_library(const Words& words) {
    const long result = forward(Hook::of_dlclose, words);
    forget_unwind_rules();
    return result;
}

} // namespace

DEFINE_EXPORTED(void*, malloc, (size_t size)) {
    return allocate(Hook::of_malloc, {size}, HOOK_FRAME, size);
}

DEFINE_EXPORTED(void*, calloc, (size_t count, size_t size)) {
    size_t bytes = 0;
    const bool overflows = __builtin_mul_overflow(count, size, &bytes);
    return allocate(Hook::of_calloc, {.size = overflows ? 0 : bytes, .is_zeroed = true}, HOOK_FRAME, count, size);
}

DEFINE_EXPORTED(void*, realloc, (void* old, size_t size)) {
    if (old == nullptr) {
        return allocate(Hook::of_realloc, {size}, HOOK_FRAME, old, size);
    }
    if (size == 0) {
        return resize_to_nothing(old);
    }
    return resize_block(old, size, is_chosen(size, HOOK_FRAME));
}

DEFINE_EXPORTED(int, posix_memalign, (void** result, size_t alignment, size_t size)) {
    if (void* const block = alignment >= sizeof(void*) ? changed_block({size, alignment}, HOOK_FRAME) : nullptr) {
        *result = block;
        return 0;
    }
    return call_next<int>(Hook::of_posix_memalign, result, alignment, size);
}

DEFINE_EXPORTED(void*, aligned_alloc, (size_t alignment, size_t size)) {
    return allocate(Hook::of_aligned_alloc, {size, alignment}, HOOK_FRAME, alignment, size);
}

DEFINE_EXPORTED(void*, memalign, (size_t alignment, size_t size)) {
    return allocate(Hook::of_memalign, {size, alignment}, HOOK_FRAME, alignment, size);
}

DEFINE_EXPORTED(void*, valloc, (size_t size)) {
    return allocate(Hook::of_valloc, {size, smallest_page_bytes}, HOOK_FRAME, size);
}

DEFINE_EXPORTED(void, free, (void* block)) {
    free_block(block);
}

// The size that the program gives may not be the one that the allocator was asked for.
DEFINE_EXPORTED(void, free_sized, (void* block, size_t /*size*/)) {
    free_block(block);
}

DEFINE_EXPORTED(void, free_aligned_sized, (void* block, size_t /*alignment*/, size_t /*size*/)) {
    free_block(block);
}

DEFINE_EXPORTED(size_t, malloc_usable_size, (void* block)) {
    return usable_size(block);
}

DEFINE_HOOK(mmap, map_memory(words, HOOK_FRAME))
DEFINE_HOOK(mmap64, map_memory(words, HOOK_FRAME))
DEFINE_HOOK(dlclose, close_library(words))

} // namespace memsample::agent
