#pragma once

#include "locality/synthesis.hpp"
#include "profile/decoded_chunk.hpp"

#include <map>

namespace memsample {

/// The most that one analysis of a session's trace may take.
std::uint64_t analysis_memory(const Session& session);

/// Adds to a trace's rows what depends on all the earlier accesses of their thread. The results are right only if it
/// was given every earlier chunk of that thread, in order.
class ThreadHistories {
public:
    struct Wants {
        bool made_up_addresses = false;
        std::uint64_t nearest_distance = 1; ///< A distance below this many lines may be given as 0.
        std::uint64_t seed = default_seed;  ///< for the made-up addresses
    };

    ThreadHistories(const Session& session, Wants wants);

    void add(DecodedChunk& chunk, bool wants_distances);

private:
    struct History {
        Id window = 0;
        std::optional<DistanceCounter> distances;
        std::optional<Synthesiser> synthesiser;
    };

    void make_up_addresses(DecodedChunk& chunk, History& history);
    void measure_distances(DecodedChunk& chunk, History& history);

    const Tables& tables_;
    Wants wants_;
    MemoryBudget budget_;
    std::map<Id, History> histories_; ///< by thread
};

} // namespace memsample
