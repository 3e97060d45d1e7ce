// The malloc family. Each calls the next definition, so the program keeps its allocator.
// glibc's reallocarray and libstdc++'s `new` need no hooks, as they call these.

#include "base/limits.hpp"
#include "heap/allocator_watch.hpp"
#include "heap/sampler.hpp"

#define CALLER __builtin_return_address(0)

namespace memsample::agent {
namespace {

using std::size_t;

[[gnu::noinline, gnu::cold]] void* try_again(Hook hook, std::uint64_t first, std::uint64_t second) {
    return make_room_under_limit() ? call_next<void*>(hook, first, second) : nullptr;
}

/// Calls the next definition. The program must not run out of addresses because the agent holds some.
template <class First> [[gnu::always_inline]] inline void* allocate(Hook hook, First first, size_t second = 0) {
    void* const block = call_next<void*>(hook, first, second);
    return block != nullptr ? block : try_again(hook, word_of(first), second);
}

} // namespace

DEFINE_EXPORTED(void*, malloc, (size_t size)) {
    return note_allocation(allocate(Hook::of_malloc, size), size, CALLER);
}

DEFINE_EXPORTED(void, free, (void* block)) {
    note_free(block);
    call_next<void>(Hook::of_free, block);
}

DEFINE_EXPORTED(void*, calloc, (size_t count, size_t size)) {
    notice_loader(CALLER, size);
    return note_allocation(allocate(Hook::of_calloc, count, size), count * size, CALLER);
}

DEFINE_EXPORTED(void*, realloc, (void* old, size_t size)) {
    const Resizing resizing(old);
    void* const block =
        size != 0 ? allocate(Hook::of_realloc, old, size) : call_next<void*>(Hook::of_realloc, old, size);
    resizing.end(block != nullptr || size == 0);
    return note_allocation(block, size, CALLER);
}

DEFINE_EXPORTED(int, posix_memalign, (void** block, size_t alignment, size_t size)) {
    int error = call_next<int>(Hook::of_posix_memalign, block, alignment, size);
    if (error != 0 && make_room_under_limit()) {
        error = call_next<int>(Hook::of_posix_memalign, block, alignment, size);
    }
    note_allocation(error == 0 ? *block : nullptr, size, CALLER);
    return error;
}

DEFINE_EXPORTED(void*, aligned_alloc, (size_t alignment, size_t size)) {
    return note_allocation(allocate(Hook::of_aligned_alloc, alignment, size), size, CALLER);
}

DEFINE_EXPORTED(void*, memalign, (size_t alignment, size_t size)) {
    return note_allocation(allocate(Hook::of_memalign, alignment, size), size, CALLER);
}

DEFINE_EXPORTED(void*, valloc, (size_t size)) {
    return note_allocation(allocate(Hook::of_valloc, size), size, CALLER);
}

DEFINE_EXPORTED(void*, pvalloc, (size_t size)) {
    return note_allocation(allocate(Hook::of_pvalloc, size), size, CALLER);
}

} // namespace memsample::agent
