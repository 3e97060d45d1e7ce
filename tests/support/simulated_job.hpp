#pragma once

#include "agreement/chair.hpp"
#include "agreement/voter.hpp"

#include <functional>
#include <random>
#include <vector>

namespace memsample::test {

/// Ranks that agree by the product's own code, with drawn samples in the place of recorders, and a binomial tree in
/// the place of MPI. Each iteration takes 10 ms, and ends with one collective.
class SimulatedJob {
public:
    /// The samples that a rank can expect in one iteration, by bucket of code.
    using Mix = std::vector<std::pair<std::size_t, double>>;
    using Program = std::function<Mix(std::uint32_t rank, std::uint64_t iteration)>;

    struct Round {
        bool is_new_choice = false;
        std::uint32_t choice = 0;
        std::uint32_t clusters = 0;
        std::uint64_t messages = 0;
        std::uint64_t bytes = 0;
        std::uint64_t steps = 0; ///< the levels of the tree, up and down
        // These are CPU time.
        double seconds = 0;              ///< of all ranks together
        double longest_path_seconds = 0; ///< through the tree, with the slowest rank at each level
    };
    /// What a rank's recorder would learn of a window.
    struct Window {
        agent::RankRole role;
        std::uint64_t start_step = 0;
        std::uint64_t end_step = 0;
    };

    SimulatedJob(std::uint32_t ranks, Program program);

    void run(std::uint64_t iterations);
    void kill_recorder(std::uint32_t rank) { ranks_[rank].work.answer = agent::WorkQuery::Answer::no_recorder; }

    const std::vector<Round>& rounds() const { return rounds_; }
    const std::vector<Window>& windows_of(std::uint32_t rank) const { return ranks_[rank].windows; }
    double seconds_run() const;

private:
    struct Rank {
        agreement::Voter voter;
        agent::WorkQuery work;
        std::vector<Window> windows;
    };

    void iterate(Rank& rank, const Mix& mix);
    void hold_round();

    Program program_;
    std::vector<Rank> ranks_;
    agreement::StepCounter counter_; ///< All ranks make the same calls.
    agreement::Chair chair_;
    std::vector<Round> rounds_;
    std::uint64_t time_ = 0;
    std::mt19937_64 random_{1};
};

} // namespace memsample::test
