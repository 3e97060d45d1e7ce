#pragma once

// Where each change puts a block, and how such a block is freed and resized. Every block keeps what the program asked
// for: its size, its alignment, and its zeros.

#include <cstddef>

namespace memsample::agent {

struct BlockRequest {
    std::size_t size = 0;
    std::size_t alignment = alignof(std::max_align_t); ///< a power of two
    bool is_zeroed = false;
};

/// Before the plan is active.
void prepare_placement();

/// A block as the plan's change wants it. Null if the request is left to the allocator.
void* place_block(const BlockRequest& request);

// These take any block, whoever gave it.
void free_block(void* block);
std::size_t usable_size(void* block);
/// As `realloc` does, for a block that is not null and a size that is not 0. `is_chosen` says that the call is the
/// site's.
void* resize_block(void* block, std::size_t size, bool is_chosen);
/// As `realloc` does for a size of 0, on which allocators differ.
void* resize_to_nothing(void* block);

} // namespace memsample::agent
