#pragma once

#include "agreement/ballot.hpp"
#include "agreement/step_counter.hpp"

#include <optional>

namespace memsample::agreement {

/// Every rank's part: it fills in ballots, finds its role in each verdict, and says when a window starts and ends.
/// It knows nothing of MPI. Times are in nanoseconds.
class Voter {
public:
    constexpr Voter() = default;
    Voter(std::uint32_t rank, std::uint64_t time) : rank_(rank), settled_at_(time) {}

    /// No ballot is due before a window has ended, so none of the agreement's own work is ever traced.
    bool is_ballot_due(std::uint64_t time) const { return stage_ == Stage::idle && time >= next_ballot_at_; }
    void fill_in(Ballot& ballot, const agent::WorkQuery& work, const StepCounter& counter, std::uint64_t time);
    /// Returns what the recorder should know of it.
    std::optional<agent::AgreementEvent> accept(const Verdict& verdict, const agent::Steps& steps, std::uint64_t time);

    /// The next event of the window, if it is due. Ask until there is none.
    std::optional<agent::AgreementEvent> next_event(const agent::Steps& steps, std::uint64_t time);
    /// Gives up the window, and returns its end if it had begun.
    std::optional<agent::AgreementEvent> end_window(const agent::Steps& steps);

private:
    enum class Stage : std::uint8_t { idle, awaiting_window, warming_up, in_window };

    /// The rank as it was when a choice was made.
    struct Memory {
        Conduct conduct;
        agent::StepKind step_kind = agent::StepKind::collectives;
        bool has_window = false; ///< The job got as far as the window's end.
        bool was_kept_here = false;
    };

    void compare_with_past(Ballot& ballot) const;
    agent::RankRole role_in(const Verdict& verdict) const;
    bool has_stalled(std::uint64_t step, std::uint64_t time);

    std::uint32_t rank_ = 0;
    agent::StepKind step_kind_ = agent::StepKind::collectives;
    std::uint64_t next_ballot_at_ = 0;
    std::array<Memory, remembered_choices> memories_{};

    // As of the last ballot.
    agent::ByStepKind<agent::Work> totals_;
    Conduct conduct_;
    bool is_ready_ = false;

    // As of when the run was last settled.
    agent::ByStepKind<agent::Work> settled_totals_;
    Conduct settled_conduct_;
    agent::Steps settled_steps_;
    std::uint64_t settled_at_ = 0;

    Stage stage_ = Stage::idle;
    agent::RankRole role_;
    std::uint64_t warm_up_step_ = 0;
    std::uint64_t start_step_ = 0;
    std::uint64_t end_step_ = 0;
    std::uint64_t step_time_ = 0;
    std::uint64_t last_step_ = 0;
    std::uint64_t last_step_at_ = 0;
};

} // namespace memsample::agreement
