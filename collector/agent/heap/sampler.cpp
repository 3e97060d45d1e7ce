#include "heap/sampler.hpp"

#include "base/process.hpp"
#include "heap/allocator_watch.hpp"
#include "heap/call_chain.hpp"
#include "heap/python_chain.hpp"
#include "protocol/stack_sketch.hpp"

#include <algorithm>
#include <optional>

namespace memsample::agent {
namespace {

/// A tracked block costs about 2 us, and an epoch is 20 ms.
constexpr std::int32_t tokens_an_epoch = 200;
constexpr std::int32_t most_tokens = 8192;
constexpr std::int32_t tokens_a_doubling = 16;
constexpr std::size_t chain_bytes = max_chain_depth * sizeof(std::uint64_t);

HeapSettings sampling;
bool has_started = false;
std::atomic<std::uint64_t> threads_seeded = 0;

class Busy {
public:
    Busy() {
        heap_thread.is_busy = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        heap_thread.is_busy = false;
    }
};

std::uint64_t next_random(HeapThread& thread) {
    std::uint64_t mixed = thread.random += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

/// The negated logarithm of a uniform number, in 65,536ths. The floating-point registers are the program's.
std::uint64_t draw_exponential(HeapThread& thread) {
    constexpr std::uint64_t log_of_two = 45'426;
    const std::uint64_t uniform = next_random(thread) | 1;
    const int zeros = std::countl_zero(uniform);
    std::uint64_t mantissa = uniform << zeros >> 32;
    std::uint64_t fraction = 0;
    for (int bit = 0; bit < 16; ++bit) {
        mantissa = mantissa * mantissa >> 31;
        fraction = fraction << 1 | mantissa >> 32;
        mantissa >>= mantissa >> 32;
    }
    return (((std::uint64_t{1} + zeros) << 16) - fraction) * log_of_two >> 16;
}

void draw_countdown(HeapThread& thread) {
    constexpr std::uint64_t longest_interval = std::uint64_t{1} << 40;
    const std::uint64_t wanted =
        sampling.wanted_samples != 0 ? tracked_blocks.total_weight() / sampling.wanted_samples : 0;
    thread.interval = std::min(std::min(std::max(wanted, sampling.interval), longest_interval) << thread.throttling,
                               longest_interval);
    thread.countdown = (thread.interval * draw_exponential(thread) >> 16) + 1;
}

void earn_tokens(HeapThread& thread) {
    const std::uint32_t epoch = channel().epoch.load(std::memory_order_relaxed);
    if (epoch != thread.epoch) {
        thread.tokens =
            std::min(thread.tokens + tokens_an_epoch * static_cast<std::int32_t>(std::min(epoch - thread.epoch, 64U)),
                     most_tokens);
        thread.epoch = epoch;
        thread.throttling = 0;
    }
}

/// A loop that allocates gigabytes a second is sampled ever more thinly, until the next epoch.
void spend_token(HeapThread& thread) {
    constexpr std::uint32_t most_doublings = 22;
    if (sampling.may_throttle && --thread.tokens <= 0) {
        thread.tokens = tokens_a_doubling;
        thread.throttling = std::min(thread.throttling + 1, most_doublings);
    }
}

/// Takes the hooks' frames out of a chain, and returns its new depth. None if the request is a step of another one,
/// which counts in its place.
[[gnu::noinline]] std::optional<std::size_t> trim_outermost_request(std::span<std::uint64_t> chain) {
    const auto depth =
        static_cast<std::size_t>(std::remove_if(chain.begin(), chain.end(), is_allocation_call) - chain.begin());
    // The outer hook can't be reached through an allocator that has no unwind tables.
    const bool ends_at_once = depth == 1 || (depth > 1 && std::bit_cast<SketchedWord>(chain[1]).is_sketch != 0);
    const bool is_nested =
        chain.size() - depth > 1 || (ends_at_once && is_in_allocator(std::bit_cast<const void*>(chain[0])));
    return is_nested ? std::nullopt : std::optional(depth);
}

void* begin_with_chain(const Note& note) {
    tell_of_python_lines();
    return begin_note(note, chain_bytes);
}

/// Ends a note that has room for a chain at `tail`. The chain is found right there, and so needs no stack.
/// False if the note is withdrawn, since the allocator has only called itself.
[[gnu::always_inline]] inline bool end_with_chain(void* tail) {
    if (tail == nullptr) {
        return true;
    }
    const std::span chain(static_cast<std::uint64_t*>(tail), max_chain_depth);
    const std::optional<std::size_t> depth = trim_outermost_request(chain.first(find_call_chain(chain)));
    if (!depth) {
        withdraw_note();
        return false;
    }
    const bool is_cut = heap_thread.only_caller != 0;
    chain[0] = is_cut ? heap_thread.only_caller : chain[0];
    end_note(add_python_frames(chain, is_cut ? 1 : *depth) * sizeof(std::uint64_t));
    return true;
}

/// None if its size is 0.
Note choose(HeapThread& thread, std::size_t size, std::atomic<std::uint8_t>& firsts) {
    if (thread.interval == 0) {
        thread.random = sampling.seed + ++threads_seeded;
        thread.random = next_random(thread);
        thread.tokens = most_tokens;
        draw_countdown(thread);
    }
    earn_tokens(thread);
    Note note{.size = size, .interval = thread.interval};
    const bool is_large = size >= large_block_bytes && (thread.throttling == 0 || size > 2 * thread.last_sampled_size);
    const std::uint8_t taken = firsts.load(std::memory_order_relaxed);
    if ((taken < certain_firsts && !takes_no_firsts.load(std::memory_order_relaxed)) || is_large) {
        firsts.store(std::min<std::uint8_t>(taken + 1, certain_firsts), std::memory_order_relaxed);
        note.interval = is_large ? 0 : note.interval;
    } else if (size < thread.countdown) {
        thread.countdown -= size;
        return {};
    } else {
        note.is_certain = 0;
    }
    thread.last_sampled_size = thread.throttling == 0 ? size : std::max(size, thread.last_sampled_size);
    spend_token(thread);
    draw_countdown(thread);
    return note;
}

/// Starts the block's note if it is chosen, and returns the room for its chain.
[[gnu::noinline]] void* begin_if_chosen(void* block, std::size_t size, std::atomic<std::uint8_t>& firsts) {
    const Busy busy;
    Note note = tracks_all_blocks ? Note{.size = size} : choose(heap_thread, size, firsts);
    note.address = word_of(block);
    note.may_be_in_mapping = has_other_allocator() ? 1 : 0;
    // Close to the size over its chance of being drawn.
    const std::uint64_t weight = note.is_certain != 0 ? size : std::max(note.interval + size / 2, size);
    return note.size != 0 && (tracks_all_blocks || tracked_blocks.add(note.address, weight)) ? begin_with_chain(note)
                                                                                             : nullptr;
}

} // namespace

constinit thread_local HeapThread heap_thread{};
constinit BlockSet tracked_blocks;
std::array<std::atomic<std::uint8_t>, 4096> firsts_taken;
bool tracks_all_blocks = false;
std::atomic<bool> takes_no_firsts = false;

void start_heap_sampling() {
    sampling = channel().settings.heap;
    sampling.seed += channel().agents_started * 0x1'0000'0000;
    tracks_all_blocks = sampling.mode == HeapMode::all;
    has_started = true;
    if (sampling.mode != HeapMode::off) {
        watch_allocators();
    }
    if (channel().settings.names_python) {
        find_python();
    }
}

[[gnu::noinline]] void consider_block(void* block, std::size_t size, std::atomic<std::uint8_t>& firsts) {
    HeapThread& thread = heap_thread;
    if (block == nullptr || size == 0 || thread.is_busy) {
        return;
    }
    if (sampling.mode == HeapMode::off || !takes_notes()) {
        if (has_started) {
            thread.countdown = UINT64_MAX;
            firsts.store(certain_firsts, std::memory_order_relaxed);
        }
        return;
    }
    if (!end_with_chain(begin_if_chosen(block, size, firsts))) {
        untrack(block);
    }
}

[[gnu::noinline]] void write_free(const void* block, std::uint64_t time) {
    write_note({.address = word_of(block), .kind = NoteKind::freed}, nullptr, 0, time);
}

void note_mapping(NoteKind kind, std::uint64_t address, std::size_t size, bool is_programs) {
    const bool is_noted = is_programs && sampling.mode != HeapMode::off &&
                          end_with_chain(begin_with_chain({.address = address, .size = size, .kind = kind}));
    if (!is_noted && kind == NoteKind::remapped) {
        // The kernel doesn't report a move.
        write_note({.address = address, .size = size, .kind = kind});
    }
}

} // namespace memsample::agent
