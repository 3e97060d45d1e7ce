#pragma once

#include <cstdint>

namespace memsample {

/// What the model of the machine made of one access. A plain hit in L1 packs to 0.
struct Fate {
    unsigned caches_missed = 0; ///< from L1 outwards
    /// Those of them whose set was full. Where the model began in the middle of a run, the others may have held the
    /// line.
    unsigned caches_surely_missed = 0;
    unsigned tlbs_missed = 0;
    unsigned tlbs_surely_missed = 0;
    bool was_prefetched = false;  ///< A prefetcher would have asked for its line in time.
    bool is_split = false;        ///< It lies across two lines.
    bool was_invalidated = false; ///< Another thread had written its line.
    /// Recent misses fell on its place within a page about 2 to the power of this times as often as on any other.
    unsigned crowding = 0;
    unsigned used_bytes = 0; ///< of the line that it fetched, by the time that L1 dropped it

    static constexpr unsigned used_bytes_shift = 14;

    constexpr std::uint32_t pack() const {
        return caches_missed | caches_surely_missed << 2 | tlbs_missed << 4 | tlbs_surely_missed << 6 |
               (was_prefetched ? 0x100U : 0) | (is_split ? 0x200U : 0) | (was_invalidated ? 0x400U : 0) |
               crowding << 11 | used_bytes << used_bytes_shift;
    }
    static constexpr Fate unpack(std::uint64_t packed) {
        const auto bits = static_cast<unsigned>(packed);
        return {bits & 3,
                bits >> 2 & 3,
                bits >> 4 & 3,
                bits >> 6 & 3,
                (bits & 0x100) != 0,
                (bits & 0x200) != 0,
                (bits & 0x400) != 0,
                bits >> 11 & 7,
                bits >> used_bytes_shift & 0x7f};
    }
};

} // namespace memsample
