#pragma once

// Chooses the blocks to track. Bytes are sampled as a Poisson process, by a countdown in each thread. Some blocks are
// taken for certain: large ones, and the first two of each size from each caller. Whether a block is certain never
// depends on the draw, so estimates stay unbiased.
//
// Any thread may call these at any time, before the agent has started too. They don't change errno, and
// make no system call.

#include "base/notes.hpp"
#include "heap/allocation_call.hpp"
#include "heap/block_set.hpp"
#include "protocol/system.hpp"

namespace memsample::agent {

struct HeapThread {
    std::uint64_t countdown; ///< bytes until the next sample
    std::uint64_t interval;  ///< that the countdown was drawn with; 0 until the first draw
    std::uint64_t random;
    std::uint64_t last_sampled_size;
    std::uint64_t only_caller; ///< if not 0, it takes the place of every call chain
    std::int32_t tokens;       ///< samples that it may take before it is throttled
    std::uint32_t epoch;
    std::uint32_t throttling; ///< the interval is doubled so many times
    bool is_busy;             ///< in a hook's slow path
};

inline constexpr std::uint8_t certain_firsts = 2;

#pragma GCC visibility push(hidden)
extern constinit thread_local HeapThread heap_thread;
extern BlockSet tracked_blocks;
extern std::array<std::atomic<std::uint8_t>, 4096> firsts_taken;
extern bool tracks_all_blocks;
/// Small blocks are then only drawn. MPI's start has a thousand callers, whose chains would be most of a rank's file.
extern std::atomic<bool> takes_no_firsts;
#pragma GCC visibility pop

void start_heap_sampling();

void consider_block(void* block, std::size_t size, std::atomic<std::uint8_t>& firsts);
/// A `time` of 0 stands for now.
void write_free(const void* block, std::uint64_t time);
/// `kind` is mapped or remapped. Unless it `is_programs`, the memory is an allocator's, and gets no call chain.
void note_mapping(NoteKind kind, std::uint64_t address, std::size_t size, bool is_programs);

/// After an allocation, which may have failed. Returns `block`.
[[gnu::always_inline]] inline void* note_allocation(void* block, std::size_t size, const void* caller) {
    const std::uint64_t size_class = size < 128 ? size / 8 : 16 + std::bit_width(size);
    std::atomic<std::uint8_t>& firsts = firsts_taken[(word_of(caller) * 64 + size_class) * 0x9e3779b97f4a7c15 >> 52];
    if (size < heap_thread.countdown && size < large_block_bytes &&
        firsts.load(std::memory_order_relaxed) >= certain_firsts) [[likely]] {
        heap_thread.countdown -= size;
    } else {
        consider_block(block, size, firsts);
    }
    return block;
}

/// Before a block is freed or moved. Returns its weight; 0 if it isn't tracked.
inline std::uint64_t untrack(const void* block) {
    if (block == nullptr || tracks_all_blocks) {
        return block != nullptr ? 1 : 0;
    }
    return tracked_blocks.may_hold(word_of(block)) ? tracked_blocks.take(word_of(block)) : 0;
}

inline void note_free(const void* block) {
    if (untrack(block) != 0) [[unlikely]] {
        write_free(block, 0);
    }
}

/// Spans a call that may move or free a block. Once it has, another thread may get the memory.
class Resizing {
public:
    explicit Resizing(const void* old) : old_(old), weight_(untrack(old)), time_(weight_ != 0 ? time_if_noting() : 0) {}

    void end(bool was_freed) const {
        if (weight_ != 0 && was_freed) {
            write_free(old_, time_);
        } else if (weight_ != 0 && !tracks_all_blocks) {
            tracked_blocks.add(word_of(old_), weight_);
        }
    }

private:
    const void* old_;
    std::uint64_t weight_;
    std::uint64_t time_;
};

} // namespace memsample::agent
