#include "change/pool.hpp"

#include "change/huge_pages.hpp"
#include "protocol/change_plan.hpp"
#include "protocol/system.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace memsample::agent {
namespace {

constexpr std::uint64_t arena_bytes = std::uint64_t{1} << arena_bits;
constexpr unsigned small_slab_bits = 16;

/// Up to this size there is a class for every 16 bytes. Beyond it, there are eight for each doubling.
constexpr std::uint64_t finest_class_bytes = 512;
constexpr std::size_t class_count = 128;

struct SizeClass {
    std::size_t number;
    std::uint64_t bytes;
};

constexpr SizeClass size_class_of(std::uint64_t size) {
    if (size <= finest_class_bytes) {
        return {(size - 1) / 16, (size + 15) / 16 * 16};
    }
    const std::uint64_t step_bits = std::bit_width(size - 1) - 4;
    const std::uint64_t steps = ((size - 1) >> step_bits) + 1;
    // Large blocks at distances of a power of two would fall in the same cache sets, as the allocator's own don't.
    const std::uint64_t padding = size > largest_pooled_bytes ? 64 : 0;
    return {finest_class_bytes / 16 + 8 * (step_bits - 6) + steps - 9, (steps << step_bits) + padding};
}
static_assert(size_class_of(pool_limit_bytes).number == class_count - 1);

/// It is followed by a byte for each block, which is set while that is in use, and then by the blocks.
struct alignas(64) Slab {
    std::uint32_t block_bytes;
    std::uint32_t blocks;
    std::uint32_t first_offset;
    std::uint32_t class_number;
    std::uint32_t cursor; ///< the next block that its thread will look at
    std::atomic<bool> is_taken;
    Slab* next; ///< of its class

    std::atomic<std::uint8_t>* in_use() { return reinterpret_cast<std::atomic<std::uint8_t>*>(this + 1); }

    void* take_block() {
        for (; cursor < blocks; ++cursor) {
            if (in_use()[cursor].load(std::memory_order_acquire) == 0) {
                in_use()[cursor].store(1, std::memory_order_relaxed);
                return reinterpret_cast<char*>(this) + first_offset + std::size_t{cursor++} * block_bytes;
            }
        }
        return nullptr;
    }

    bool is_half_empty() {
        std::uint32_t used = 0;
        for (std::uint32_t index = 0; index < blocks && 2 * used <= blocks; ++index) {
            used += in_use()[index].load(std::memory_order_relaxed);
        }
        return 2 * used <= blocks;
    }
};

/// The slabs of one class. The search for one to use again goes round them.
struct SlabRing {
    std::atomic<Slab*> newest;
    std::atomic<Slab*> hand;
    /// Each search earns some looks. Those that it doesn't need are saved, to get past long runs of full slabs.
    std::atomic<std::int64_t> looks_left;
};

constinit std::array<SlabRing, class_count> slab_rings{};
constinit thread_local std::array<Slab*, class_count> slabs_of_thread{};
std::atomic<std::uint64_t> next_small_slab = 0; ///< At the start of an arena, there is none.
pthread_key_t thread_end_key;
bool wants_huge_arenas = false;

Slab* slab_of(const void* block) {
    const unsigned bits = slab_bits_by_arena[word_of(block) >> arena_bits];
    return std::bit_cast<Slab*>(word_of(block) >> bits << bits);
}

/// 0 on failure.
std::uint64_t map_arena(unsigned slab_bits) {
    const long mapped = system_call(SYS_mmap, nullptr, 2 * arena_bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped < 0) {
        return 0;
    }
    const std::uint64_t start = trim_to_aligned(mapped, arena_bytes, arena_bytes);
    if (wants_huge_arenas) {
        advise_huge_pages(start, start + arena_bytes);
    }
    slab_bits_by_arena[start >> arena_bits] = static_cast<std::uint8_t>(slab_bits);
    return start;
}

/// If two threads map an arena at once, the rest of one is never used, and so takes only addresses.
std::uint64_t cut_small_slab() {
    constexpr std::uint64_t slab_bytes = std::uint64_t{1} << small_slab_bits;
    for (std::uint64_t start = next_small_slab; start % arena_bytes != 0;) {
        if (next_small_slab.compare_exchange_weak(start, start + slab_bytes)) {
            return start;
        }
    }
    const std::uint64_t arena = map_arena(small_slab_bits);
    next_small_slab = arena != 0 ? arena + slab_bytes : 0;
    return arena;
}

Slab* make_slab(SizeClass size_class) {
    const bool is_small = size_class.bytes <= largest_pooled_bytes;
    auto* const slab = std::bit_cast<Slab*>(is_small ? cut_small_slab() : map_arena(arena_bits));
    if (slab == nullptr) {
        return nullptr;
    }
    const std::uint64_t room = (std::uint64_t{1} << (is_small ? small_slab_bits : arena_bits)) - 2 * sizeof(Slab);
    slab->block_bytes = static_cast<std::uint32_t>(size_class.bytes);
    slab->blocks = static_cast<std::uint32_t>(room / (size_class.bytes + 1));
    slab->first_offset = static_cast<std::uint32_t>(sizeof(Slab) + round_up(slab->blocks, most_pool_alignment));
    slab->class_number = static_cast<std::uint32_t>(size_class.number);
    slab->is_taken = true;
    SlabRing& ring = slab_rings[size_class.number];
    slab->next = ring.newest;
    while (!ring.newest.compare_exchange_weak(slab->next, slab)) {
    }
    return slab;
}

Slab* find_half_empty_slab(SlabRing& ring) {
    constexpr std::int64_t looks_a_search = 4;
    ring.looks_left += looks_a_search;
    while (ring.looks_left > 0) {
        --ring.looks_left;
        Slab* slab = ring.hand;
        slab = slab != nullptr ? slab : ring.newest.load();
        if (slab == nullptr) {
            break;
        }
        ring.hand = slab->next;
        if (slab->is_taken.exchange(true)) {
            continue;
        }
        if (slab->is_half_empty()) {
            slab->cursor = 0;
            return slab;
        }
        slab->is_taken = false;
    }
    return nullptr;
}

void let_go(Slab*& slab) {
    if (Slab* const held = std::exchange(slab, nullptr)) {
        held->is_taken = false;
    }
}

[[gnu::noinline]] void* take_from_next_slab(SizeClass size_class) {
    Slab*& own = slabs_of_thread[size_class.number];
    let_go(own);
    own = find_half_empty_slab(slab_rings[size_class.number]);
    own = own != nullptr ? own : make_slab(size_class);
    ::pthread_setspecific(thread_end_key, &slabs_of_thread);
    return own != nullptr ? own->take_block() : nullptr;
}

} // namespace

std::array<std::uint8_t, std::size_t{1} << (47 - arena_bits)> slab_bits_by_arena;

void start_pool(bool in_huge_pages) {
    wants_huge_arenas = in_huge_pages;
    ::pthread_key_create(&thread_end_key, [](void* /*slabs*/) { std::ranges::for_each(slabs_of_thread, let_go); });
}

void* take_from_pool(std::size_t size, std::size_t alignment) {
    const SizeClass size_class = size_class_of(round_up(size, alignment));
    Slab* const own = slabs_of_thread[size_class.number];
    void* const block = own != nullptr ? own->take_block() : nullptr;
    return block != nullptr ? block : take_from_next_slab(size_class);
}

void give_to_pool(void* block) {
    Slab* const slab = slab_of(block);
    const auto offset = static_cast<std::uint32_t>(word_of(block) - word_of(slab));
    const std::uint32_t index = (offset - slab->first_offset) / slab->block_bytes;
    // A temporary gets the same block each time, as it does from any allocator.
    if (slab == slabs_of_thread[slab->class_number] && index + 1 == slab->cursor) {
        slab->cursor = index;
    }
    slab->in_use()[index].store(0, std::memory_order_release);
}

std::size_t usable_size_in_pool(const void* block) {
    return slab_of(block)->block_bytes;
}

} // namespace memsample::agent
