#include "model/measurement.hpp"

namespace memsample {

Depth depth_of(Outcome outcome, std::uint64_t latency, bool names_near_hits) {
    // An L2 hit takes about 15 cycles, and seldom twice that. An L3 hit takes 40 or more.
    constexpr std::uint64_t slower_than_l2 = 40;
    constexpr std::uint64_t slower_than_queued_hits = 150;
    // A fill buffer holds a line that is on its way, and a plain miss of L1 doesn't say from where. Only the latency
    // tells whether that was farther than L2, so without one it proves nothing about L2.
    const Depth by_latency = latency >= slower_than_l2 ? Depth::past_l2 : Depth::past_l1;
    switch (outcome.level) {
    case Level::unknown:
        // With no level, a hit that queued in the core can't be told from a miss, unless it is slower still.
        if (latency >= slower_than_queued_hits) {
            return Depth::past_l2;
        }
        // AMD's driver names every hit in L1 or L2. It leaves the level out for a store that went farther.
        return names_near_hits ? Depth::past_l2 : Depth::unknown;
    case Level::l0:
        return outcome.missed ? Depth::unknown : Depth::l1;
    case Level::l1:
        return outcome.missed ? by_latency : Depth::l1;
    case Level::fill_buffer:
        return by_latency;
    case Level::l2:
        return outcome.missed ? Depth::past_l2 : Depth::past_l1;
    default:
        return Depth::past_l2;
    }
}

} // namespace memsample
