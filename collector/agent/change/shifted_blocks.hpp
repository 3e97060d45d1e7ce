#pragma once

// Blocks that start some way into a larger one of the program's allocator, which knows nothing of them. The word before
// each tells how far. Any thread may call these, and none takes a lock.

#include "heap/block_set.hpp"
#include "protocol/system.hpp"

namespace memsample::agent {

#pragma GCC visibility push(hidden)
extern BlockSet shifted_blocks;
extern std::atomic<bool> has_shifted_blocks;
#pragma GCC visibility pop

inline bool is_shifted(const void* block) {
    return has_shifted_blocks.load(std::memory_order_relaxed) && block != nullptr &&
           shifted_blocks.may_hold(word_of(block)) && shifted_blocks.holds(word_of(block));
}

/// Returns the block that starts `shift` bytes into `whole`, which must be at least 16. If it can't be noted, that is
/// `whole` itself.
void* shift_into(void* whole, std::size_t shift);

void free_shifted(void* block);
/// As `realloc` does, to a size that is not 0. The block keeps its shift.
void* resize_shifted(void* block, std::size_t size);
std::size_t shift_of(const void* block);

} // namespace memsample::agent
