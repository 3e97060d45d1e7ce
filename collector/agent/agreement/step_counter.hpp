#pragma once

#include "protocol/agreement.hpp"

namespace memsample::agreement {

/// Counts a rank's steps from its calls of MPI. A *repeat* is a call from the same place and with the same peer as one
/// since the last repeat. So a loop makes one in each iteration, however many neighbours its rank has.
class StepCounter {
public:
    /// `key` tells the call's place and peer.
    void count(std::uint64_t key, bool is_collective_of_job);

    const agent::Steps& steps() const { return steps_; }
    /// Between the last two repeats that had any; at least 1.
    std::uint64_t collectives_an_iteration() const { return collectives_an_iteration_; }
    /// Whether the job's collectives are too far apart to mark its iterations.
    bool has_rare_collectives() const;

private:
    struct Seen {
        std::uint64_t key = 0;
        std::uint64_t iteration = 0; ///< 1 more than the repeats at that time; 0 in a place that was never used
    };

    bool is_repeat(std::uint64_t key);

    agent::Steps steps_;
    std::array<Seen, 1024> seen_{};
    std::uint64_t collectives_at_repeat_ = 0;
    std::uint64_t collectives_an_iteration_ = 1;
    std::uint64_t repeats_at_collective_ = 0;
    std::uint64_t last_gap_ = 0; ///< the repeats between the last two collectives that had any
};

} // namespace memsample::agreement
