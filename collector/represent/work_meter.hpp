#pragma once

#include "convert/converter.hpp"
#include "protocol/agreement.hpp"

namespace memsample {

/// Sums a rank's samples outside MPI by their code, and publishes the sums of whole steps for its ballots. The wait in
/// MPI is the other ranks' doing. Whether a sample fell in a call is known only once that has ended, so the latest
/// samples are held back.
class WorkMeter {
public:
    /// What was done since the last one was taken.
    struct Period {
        agent::Work work;   ///< with no steps
        agent::Steps steps; ///< without those in windows
        agent::Steps window_steps;
    };

    explicit WorkMeter(agent::WorkBoard& board) : board_(board) {}

    /// These come in time order.
    void add(const Sample& sample, const SampleOrigin& origin);
    void end_call(std::uint32_t tid, std::uint64_t start, std::uint64_t end, const agent::Steps& steps);

    /// A window's samples and steps are left out of the published sums, since tracing slows them.
    void start_window();
    /// Returns the window's samples.
    agent::Work end_window();
    Period take_period();
    /// All before the rank's first repeat.
    const agent::Work& opening() const { return opening_; }

private:
    struct Held {
        std::uint64_t time = 0;
        std::uint64_t weight = 0;
        std::uint32_t tid = 0;
        std::uint32_t bucket = 0;
    };

    void release_held();

    agent::WorkBoard& board_;
    std::vector<Held> held_;
    std::optional<agent::Work> window_;
    agent::Steps steps_;
    agent::Work opening_;
    agent::Work running_;                   ///< since then
    agent::ByStepKind<agent::Work> totals_; ///< as of the last step of each kind
    agent::Work taken_;
    agent::Steps period_steps_;
    agent::Steps window_steps_;
    std::uint64_t published_at_ = 0;
};

} // namespace memsample
