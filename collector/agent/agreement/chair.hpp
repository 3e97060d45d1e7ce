#pragma once

#include "agreement/ballot.hpp"

namespace memsample::agreement {

/// Rank 0's part: it turns each combined ballot into a verdict. It makes a choice as soon as there are enough samples,
/// another when ranks have settled on something new, and again each time that a behaviour has lasted eight times as
/// long.
class Chair {
public:
    struct Moment {
        std::uint64_t elapsed = 0; ///< since MPI started
        std::uint64_t delay = 0;   ///< since rank 0 cast its own ballot
        agent::Steps steps;        ///< rank 0's own
    };

    void decide(Ballot& ballot, const Moment& moment, Verdict& verdict);

private:
    struct Choice {
        std::uint32_t number = 0; ///< 0 in a place that is free
        std::uint64_t time = 0;   ///< of the run that it and the choices that it renews stand for
        std::uint64_t renew_at = 0;
    };

    /// Gives the verdict the choice that stands for the ballot, or a new one.
    void find_choice(const Ballot& ballot, std::uint64_t elapsed, Verdict& verdict);
    void make_choice(std::uint64_t time, std::uint64_t elapsed, Verdict& verdict);

    agent::StepKind step_kind_ = agent::StepKind::collectives;
    std::array<Choice, remembered_choices> choices_{};
    std::uint32_t choices_made_ = 0;
    std::uint64_t chosen_at_ = 0;
    std::uint64_t settled_at_ = 0;
};

} // namespace memsample::agreement
