#pragma once

// The search for a stretch of accesses in which a loop ran.

#include "scan/stream_choice.hpp"

namespace memsample {

struct SeenAccess {
    std::uint64_t address = 0;
    Id site = 0;
    Id region = 0;
    Id object = 0;
};

struct LoopAccesses {
    Id loop = 0;
    Id thread = 0;
    std::uint64_t time = 0; ///< of the first, as it is stored
    std::vector<SeenAccess> accesses;
};

/// Of the first of `loops` that has enough of them, the selected rows of one stretch in which it ran, from its first
/// access there to its last. Of bursts that is an excerpt. With an `object`, only the accesses to that count.
LoopAccesses find_loop_accesses(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                const std::vector<Id>& loops, Id object, const Job& job);

} // namespace memsample
