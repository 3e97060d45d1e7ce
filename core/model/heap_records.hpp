#pragma once

// What a session holds of the heap. docs/file-format.md describes every field.

#include "model/records.hpp"

#include <cmath>

namespace memsample {

enum class HeapMode : std::uint8_t { off, sampled, all };
template <> struct EnumNames<HeapMode> { static constexpr std::array names{"off", "sampled", "all"}; };

/// From this size on, blocks are told apart one by one.
inline constexpr std::uint64_t large_block_bytes = 64 << 10;

/// How the heap was tracked. The last row holds.
struct HeapSetup {
    HeapMode mode = HeapMode::off;
    std::uint64_t lost_events = 0;
    std::string wrappers;          ///< globs of functions that only pass allocations on, a line each
    bool has_unseen_calls = false; ///< some process has, or may have, allocated or freed past the hooks

    /// Whether the tracked blocks are a fair draw of all, so that their figures have ranges.
    bool is_complete() const { return lost_events == 0 && !has_unseen_calls; }
};

enum class HeapChange : std::uint8_t {
    allocated,
    freed,
    kept,          ///< what is left of a mapping that was freed in part
    process_ended, ///< that of its thread, with all its blocks
};

/// A change to one tracked block. A later one repeats all that its allocation said of it.
struct HeapEvent {
    HeapChange change = HeapChange::allocated;
    Id call = 0;
    Id thread = 0; ///< that allocated it
    std::uint64_t size = 0;
    std::uint64_t interval = 0; ///< the mean bytes between its thread's samples; 0 if all its like are tracked
    bool is_certain = false;    ///< it was tracked by rule, and stands for itself alone
    bool is_mapping = false;
    bool is_odd = false;       ///< splits the drawn blocks in two halves at random
    std::uint64_t address = 0; ///< of a large block only
    std::uint64_t microseconds = 0;

    /// That it had to be tracked.
    double chance() const {
        return is_certain || interval == 0 || size == 0
                   ? 1
                   : -std::expm1(-static_cast<double>(size) / static_cast<double>(interval));
    }
};

/// The drawn blocks of one call chain within a neighbourhood.
struct Neighbour {
    Id region = 0;
    Id call = 0;
    std::uint64_t blocks = 0;
    std::uint64_t seen_bytes = 0;
    std::uint64_t bytes = 0; ///< that they stand for
};

/// A place in a binary's variables that pointed at a large block.
struct BlockOwner {
    std::uint64_t address = 0;
    std::uint64_t birth = 0; ///< in microseconds
    Id module = 0;
    std::int64_t offset = 0;
};

/// Of the mappings that a region lies in, at one look.
struct Residency {
    Id id = 0; ///< the region's
    std::uint64_t resident_bytes = 0;
    std::uint64_t huge_bytes = 0;
    std::uint64_t time = 0; ///< 0 if unknown
};

/// What the page tables showed of one of the kernel's mappings, at the end of an interval. Where they leave an amount
/// open, it has two bounds.
struct TouchedPages {
    Id region = 0; ///< that fills the mapping, or holds it
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t since = 0; ///< when the pages were last marked as untouched
    std::uint64_t time = 0;
    std::uint32_t processes = 0; ///< that share it, and are all counted in this row
    std::uint64_t resident_bytes = 0;
    std::uint64_t touched_bytes = 0;
    std::uint64_t most_touched_bytes = 0;
    std::uint64_t ever_touched_bytes = 0; ///< since the file began
    std::uint64_t most_ever_touched_bytes = 0;
};

} // namespace memsample
