#pragma once

// The two messages of a round. The ranks' ballots are combined on their way to rank 0, which sends its verdict to all.
// Neither grows with the job.

#include "agreement/cluster_set.hpp"

namespace memsample::agreement {

/// A rank remembers so many choices. A choice's place among them is its number modulo this.
inline constexpr std::size_t remembered_choices = 16;

/// How far the ranks have got, by one kind of step.
struct Progress {
    std::uint64_t least = UINT64_MAX;
    std::uint64_t most = 0;
    std::uint64_t recent = 0; ///< the most steps that a rank has made since the run was last settled
    float steps_a_second = 0; ///< of the quickest rank, in that time
};

struct Ballot {
    // Each of these counts ranks.
    std::uint32_t ranks = 0;
    std::uint32_t finished = 0;     ///< in MPI_Finalize
    std::uint32_t unready = 0;      ///< whose recorder has yet to see enough steps
    std::uint32_t restless = 0;     ///< unlike themselves when the run was last settled
    std::uint32_t want_repeats = 0; ///< for which collectives are too rare to count by
    std::array<std::uint32_t, remembered_choices> unlike_choice{};

    // Each of these is the most that any rank has.
    bool is_trace = false;
    std::uint64_t samples = 0;
    float samples_a_step = 0;
    std::uint64_t collectives_an_iteration = 1;

    agent::ByStepKind<Progress> progress;
    ClusterSet clusters; ///< of the ranks that are ready

    /// Takes in the ballot of some other ranks.
    void add(const Ballot& other);
};

struct Verdict {
    struct Group {
        std::uint32_t size = 0;
        std::uint32_t typical_rank = 0;
        bool is_outlier = false;
        Conduct middle;
    };

    bool is_last = false;
    agent::StepKind step_kind = agent::StepKind::collectives; ///< from now on
    std::uint64_t pause = 0;                                  ///< until the next ballot, in nanoseconds
    /// The ballots had enough samples, and the next ones start afresh.
    bool is_settled = false;
    /// It stands for the run since a choice last did. It is 0 while that is in doubt.
    std::uint32_t choice = 0;

    // The rest is for a new choice.
    bool is_new = false;
    std::uint64_t first_step = 0; ///< of the warm-up; 0 where the ranks count differently, and each starts at once
    std::uint64_t warm_up_steps = 0;
    std::uint64_t window_steps = 0;
    std::uint64_t steps_an_iteration = 1;
    std::uint64_t step_time = 0; ///< in nanoseconds
    std::uint32_t group_count = 0;
    std::array<Group, most_clusters> groups{};
};

} // namespace memsample::agreement
