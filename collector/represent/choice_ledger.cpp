#include "represent/choice_ledger.hpp"

#include "agreement/conduct.hpp"

#include <cmath>

namespace memsample {
namespace {

/// A few samples can't tell.
bool has_other_code(const agent::Work& one, const agent::Work& other, float limit) {
    constexpr std::uint64_t fewest_samples = 16;
    return std::min(one.samples, other.samples) >= fewest_samples &&
           agreement::distance(agreement::Conduct::mix_of(one), agreement::Conduct::mix_of(other)) > limit;
}

} // namespace

void ChoiceLedger::Choice::add(const WorkMeter::Period& period) {
    constexpr float alike_in_code = 0.3F;
    for (const agent::StepKind kind : agent::step_kinds) {
        sums.window_steps[kind] += period.window_steps[kind];
    }
    if (has_other_code(period.work, own.work, alike_in_code)) {
        sums.unlike_weight += period.work.weight();
        return;
    }
    sums.like_weight += period.work.weight();
    for (const agent::StepKind kind : agent::step_kinds) {
        sums.like_steps[kind] += period.steps[kind];
    }
}

void ChoiceLedger::settle(const WorkMeter::Period& period, std::uint32_t choice) {
    constexpr std::size_t most_in_doubt = 256;
    in_doubt_.push_back(period);
    choice = choice == 0 && in_doubt_.size() >= most_in_doubt ? last_choice_ : choice;
    if (choice == 0) {
        return;
    }
    Choice& chosen = choices_.try_emplace(choice, Choice{period}).first->second;
    for (const WorkMeter::Period& earlier : std::exchange(in_doubt_, {})) {
        chosen.add(earlier);
    }
    last_choice_ = choice;
}

void ChoiceLedger::complete(const agent::RankRole& role, const agent::Work& traced) {
    // Tracing shifts time between instructions.
    constexpr float alike_when_traced = 0.6F;
    Choice& choice = choices_[role.choice];
    choice.is_complete = true;
    choice.step_kind = role.step_kind;
    choice.is_off_target = has_other_code(traced, choice.own.work, alike_when_traced);
}

void ChoiceLedger::add_pieces(std::uint32_t choice, std::vector<Piece> pieces) {
    choices_[choice].pieces = std::move(pieces);
}

void ChoiceLedger::weigh_pieces(const Choice& choice, std::vector<DetailWindow>& windows) {
    constexpr double least_doubt = 1.05;
    // Other code may make far fewer accesses in the same time, or far more.
    constexpr double doubt_of_other_code = 4;
    const Sums& sums = choice.sums;
    const auto in_windows = static_cast<double>(sums.window_steps[choice.step_kind]);
    const double like = in_windows + static_cast<double>(sums.like_steps[choice.step_kind]);
    const double weight_a_step = ratio(choice.own.work.weight(), choice.own.steps[choice.step_kind]);
    const double unlike = ratio(sums.unlike_weight, weight_a_step);
    // Steps that took longer than the choice's own may have done more, or may only have been slower.
    const double like_by_weight = weight_a_step > 0 ? in_windows + ratio(sums.like_weight, weight_a_step) : like;
    for (const Piece& piece : choice.pieces) {
        const double doubt = least_doubt * piece.doubt * (choice.is_off_target ? doubt_of_other_code : 1);
        const auto rows_of = [&](double steps) {
            return std::max(static_cast<std::uint64_t>(std::llround(steps * piece.rows_a_step)), piece.row.rows);
        };
        DetailWindow& window = windows.emplace_back(piece.row);
        window.stands_for = rows_of(like + unlike);
        window.fewest = rows_of((std::min(like, like_by_weight) + unlike / doubt_of_other_code) / doubt);
        window.most = rows_of((std::max(like, like_by_weight) + unlike * doubt_of_other_code) * doubt);
        window.unlike = choice.is_off_target
                            ? window.stands_for - window.rows
                            : static_cast<std::uint64_t>((unlike + like * piece.unseen_share) * piece.rows_a_step);
    }
}

std::vector<DetailWindow> ChoiceLedger::weigh(const agent::Work& opening) const {
    std::vector<Choice> complete;
    // The job may end before a choice's window, and then the choice before it takes its periods.
    std::vector<WorkMeter::Period> orphans;
    const auto adopt_orphans = [&] {
        for (const WorkMeter::Period& period : std::exchange(orphans, {})) {
            complete.back().add(period);
        }
    };
    std::uint64_t unlike_weight = opening.weight();
    for (const auto& [number, choice] : choices_) {
        if (choice.is_complete) {
            complete.push_back(choice);
        } else {
            // Its like periods have the mix of its own.
            WorkMeter::Period& like = orphans.emplace_back(
                WorkMeter::Period{choice.own.work, choice.sums.like_steps, choice.sums.window_steps});
            const double scale = ratio(choice.sums.like_weight, like.work.weight());
            for (std::uint64_t& weight : like.work.weights) {
                weight = static_cast<std::uint64_t>(scale * static_cast<double>(weight));
            }
            unlike_weight += choice.sums.unlike_weight;
        }
        if (!complete.empty()) {
            complete.back().sums.unlike_weight += std::exchange(unlike_weight, 0);
            adopt_orphans();
        }
    }
    if (complete.empty()) {
        return {};
    }
    orphans = in_doubt_;
    adopt_orphans();
    std::vector<DetailWindow> windows;
    for (const Choice& choice : complete) {
        weigh_pieces(choice, windows);
    }
    return windows;
}

} // namespace memsample
