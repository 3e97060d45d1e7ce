#pragma once

#include "represent/work_meter.hpp"

#include <map>

namespace memsample {

/// Works out how much of a rank's run each agreed window stands for. The ranks agree which choice stands for each
/// period, and the steps of those periods are counted, so the weight of a window needs no clock. Only the periods whose
/// code is unlike that of the window are weighed by their samples, and with much doubt.
class ChoiceLedger {
public:
    /// One thread's part of a window, before it has a weight.
    struct Piece {
        DetailWindow row;
        double rows_a_step = 0;  ///< that it stands for; estimated where the window was cut short
        double doubt = 1;        ///< the factor by which that may be wrong
        double unseen_share = 0; ///< the part of an iteration that the trace never reached
    };

    /// `choice` stands for this period, and for those before it that have none. It is 0 while that is in doubt.
    void settle(const WorkMeter::Period& period, std::uint32_t choice);
    /// The job has run through a choice's window. `traced` is the samples in it.
    void complete(const agent::RankRole& role, const agent::Work& traced);
    void add_pieces(std::uint32_t choice, std::vector<Piece> pieces);

    /// The windows with their weights. `opening` is the work before the first step.
    std::vector<DetailWindow> weigh(const agent::Work& opening) const;

private:
    /// Some periods, as they compare with a choice's own.
    struct Sums {
        agent::Steps like_steps;
        agent::Steps window_steps;
        std::uint64_t like_weight = 0;
        std::uint64_t unlike_weight = 0;
    };
    struct Choice {
        WorkMeter::Period own; ///< the period on which it was made
        Sums sums;
        bool is_complete = false;
        bool is_off_target = false; ///< The program had moved on by the time of the window.
        agent::StepKind step_kind = agent::StepKind::collectives;
        std::vector<Piece> pieces;

        void add(const WorkMeter::Period& period);
    };

    static void weigh_pieces(const Choice& choice, std::vector<DetailWindow>& windows);

    std::map<std::uint32_t, Choice> choices_;
    std::vector<WorkMeter::Period> in_doubt_;
    std::uint32_t last_choice_ = 0;
};

} // namespace memsample
