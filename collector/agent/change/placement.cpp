#include "change/placement.hpp"

#include "base/library.hpp"
#include "change/huge_pages.hpp"
#include "change/pool.hpp"
#include "change/shifted_blocks.hpp"

#include <algorithm>

namespace memsample::agent {
namespace {

constexpr std::size_t cache_line_bytes = 64;

std::size_t (*next_usable_size)(void*) = nullptr;
std::atomic<std::uint64_t> staggered_blocks = 0;

void* zeroed_if_asked(void* block, const BlockRequest& request) {
    return block != nullptr && request.is_zeroed ? __builtin_memset(block, 0, request.size) : block;
}

void* tallied(void* block, Tallied what) {
    if (block != nullptr) {
        tally(what);
    }
    return block;
}

/// It is padded too, so that nothing else shares its last line or page.
void* aligned_block(const BlockRequest& request, std::size_t alignment) {
    // From this size on, an allocator's zeros may be fresh pages, which a program may never touch.
    constexpr std::size_t fresh_pages_bytes = 128 << 10;
    const std::size_t size = round_up(request.size, alignment);
    alignment = std::max(alignment, request.alignment);
    if (request.is_zeroed && request.size >= fresh_pages_bytes) {
        void* const whole = call_next<void*>(Hook::of_calloc, std::size_t{1}, size + alignment);
        return shift_into(whole, alignment - word_of(whole) % alignment);
    }
    void* block = nullptr;
    return call_next<int>(Hook::of_posix_memalign, &block, alignment, size) == 0 ? zeroed_if_asked(block, request)
                                                                                 : nullptr;
}

void* pooled_block(const BlockRequest& request) {
    if (request.alignment > most_pool_alignment) {
        return nullptr;
    }
    return tallied(zeroed_if_asked(take_from_pool(request.size, request.alignment), request), Tallied::pooled_block);
}

void* block_in_huge_pages(const BlockRequest& request) {
    if (request.size < pool_limit_bytes) {
        return pooled_block(request);
    }
    void* const block = aligned_block(request, huge_page_bytes);
    if (block != nullptr) {
        advise_huge_pages(word_of(block), word_of(block) + round_up(request.size, huge_page_bytes));
    }
    return tallied(block, Tallied::placed_block);
}

/// Each block gets one step more than the last, until that reaches a page, or an eighth of the block.
std::size_t next_stagger(std::size_t size, std::size_t step) {
    const std::size_t steps = std::max<std::size_t>(std::min<std::size_t>(size / 8, smallest_page_bytes) / step, 1);
    return step * (1 + staggered_blocks.fetch_add(1, std::memory_order_relaxed) % steps);
}

void* staggered_block(const BlockRequest& request) {
    if (request.alignment >= smallest_page_bytes) {
        return nullptr;
    }
    const std::size_t shift = next_stagger(request.size, std::max(request.alignment, cache_line_bytes));
    void* whole = nullptr;
    if (request.is_zeroed) {
        whole = call_next<void*>(Hook::of_calloc, std::size_t{1}, request.size + shift);
    } else if (call_next<int>(Hook::of_posix_memalign, &whole, request.alignment, request.size + shift) != 0) {
        return nullptr;
    }
    return tallied(shift_into(whole, shift), Tallied::placed_block);
}

/// Null if there is no memory, and the old block then stays.
void* move_block(void* old, std::size_t size, bool is_chosen) {
    void* block = is_chosen ? place_block({size}) : nullptr;
    block = block != nullptr ? block : call_next<void*>(Hook::of_malloc, size);
    if (block != nullptr) {
        __builtin_memcpy(block, old, std::min(size, usable_size(old)));
        free_block(old);
    }
    return block;
}

void* resize_in_allocator(void* block, std::size_t size) {
    return is_shifted(block) ? resize_shifted(block, size) : call_next<void*>(Hook::of_realloc, block, size);
}

/// The allocator resizes first, since to copy a block at each small step of its growth would take very long.
void* resize_aligned(void* old, std::size_t size) {
    void* const block = resize_in_allocator(old, round_up(size, active_plan.alignment));
    if (block == nullptr || word_of(block) % active_plan.alignment == 0) {
        return tallied(block, Tallied::placed_block);
    }
    void* const moved = move_block(block, size, true);
    return moved != nullptr ? moved : block;
}

/// The advice is for all of the block's own mapping. Were that split, the allocator could no longer grow it in place.
void* resize_in_huge_pages(void* old, std::size_t size) {
    void* const block = resize_in_allocator(old, size);
    if (block != nullptr && size >= huge_page_bytes) {
        advise_huge_pages(word_of(block), word_of(block) + usable_size(block));
        tally(Tallied::placed_block);
    }
    return block;
}

} // namespace

void prepare_placement() {
    next_usable_size = reinterpret_cast<std::size_t (*)(void*)>(find_next_definition({"malloc_usable_size"}));
}

void* place_block(const BlockRequest& request) {
    switch (active_plan.change) {
    case Change::huge_pages:
        return block_in_huge_pages(request);
    case Change::align:
        return tallied(aligned_block(request, active_plan.alignment), Tallied::placed_block);
    case Change::stagger:
        return staggered_block(request);
    case Change::pool:
        return pooled_block(request);
    default:
        return nullptr;
    }
}

void free_block(void* block) {
    if (is_in_pool(block)) {
        give_to_pool(block);
    } else if (is_shifted(block)) {
        free_shifted(block);
    } else {
        call_next<void>(Hook::of_free, block);
    }
}

std::size_t usable_size(void* block) {
    if (is_in_pool(block)) {
        return usable_size_in_pool(block);
    }
    const std::size_t shift = is_shifted(block) ? shift_of(block) : 0;
    return next_usable_size(static_cast<char*>(block) - shift) - shift;
}

void* resize_block(void* block, std::size_t size, bool is_chosen) {
    if (is_in_pool(block)) {
        const std::size_t room = usable_size_in_pool(block);
        return size <= room && size >= room / 2 ? block : move_block(block, size, is_chosen);
    }
    if (is_chosen && active_plan.change == Change::align) {
        return resize_aligned(block, size);
    }
    if (is_chosen && active_plan.change == Change::huge_pages) {
        return resize_in_huge_pages(block, size);
    }
    if (is_chosen && active_plan.change == Change::stagger && !is_shifted(block)) {
        return move_block(block, size, true);
    }
    return resize_in_allocator(block, size);
}

void* resize_to_nothing(void* block) {
    if (is_in_pool(block) || is_shifted(block)) {
        free_block(block);
        block = call_next<void*>(Hook::of_malloc, std::size_t{1});
    }
    return call_next<void*>(Hook::of_realloc, block, std::size_t{0});
}

} // namespace memsample::agent
