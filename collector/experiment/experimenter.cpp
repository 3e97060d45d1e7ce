#include "experiment/experimenter.hpp"

#include "experiment/change_words.hpp"
#include "stats/stopping_rule.hpp"

namespace memsample {
namespace {

bool may_apply(const PreparedChange& change) {
    return change.obstacle.empty();
}

} // namespace

std::uint64_t Experimenter::most_runs(std::size_t changes, std::uint32_t most_pairs) {
    return changes > 0 ? 1 + changes * (1 + 2 * std::uint64_t{most_pairs}) : 0;
}

void Experimenter::try_all(const std::vector<PreparedChange>& changes, Id first_id) {
    for (const PreparedChange& change : changes) {
        experiments_.push_back({.id = first_id++,
                                .change = change.change.text,
                                .end = may_apply(change) ? ExperimentEnd::not_run : ExperimentEnd::not_applied,
                                .most_pairs = settings_.most_pairs,
                                .remark = change.obstacle});
    }
    try {
        if (std::ranges::any_of(changes, may_apply)) {
            run_alone(changes);
        }
        for (std::size_t index = 0; index < changes.size(); ++index) {
            if (may_apply(changes[index]) && !has_command_failed()) {
                try_one(changes[index], experiments_[index]);
            }
            if (may_apply(changes[index]) && has_command_failed()) {
                experiments_[index].end = ExperimentEnd::failed;
                experiments_[index].sameness = Sameness::unknown;
                experiments_[index].remark = failure_;
            }
        }
    } catch (const Interrupted&) {
        was_interrupted_ = true;
    }
}

void Experimenter::run_alone(const std::vector<PreparedChange>& changes) {
    settings_.on_progress("warming up");
    alone_ = runner_.run_alone(std::ranges::any_of(
        changes, [](const PreparedChange& change) { return change.change.kind == ChangeKind::huge_pages; }));
    fails_unchanged(alone_.run);
}

void Experimenter::try_one(const PreparedChange& change, Experiment& experiment) {
    settings_.on_progress(experiment.change + ": checking that it takes effect");
    const WatchedRun first = runner_.run_counting(change);
    if (fails_changed(first.run, experiment)) {
        return;
    }
    const std::string obstacle = why_not_applied(change, first, alone_);
    experiment.remark = trim(obstacle + " " + left_out_text(first.reach));
    if (!obstacle.empty()) {
        experiment.end = ExperimentEnd::not_applied;
        return;
    }
    experiment.end = ExperimentEnd::timed;
    experiment.recipe = recipe_for(change, first.reach);
    OutputJudge outputs;
    outputs.add_unchanged(alone_.run);
    outputs.add_changed(first.run);
    time_pairs(change, experiment, outputs);
}

void Experimenter::time_pairs(const PreparedChange& change, Experiment& experiment, OutputJudge& outputs) {
    const StoppingRule rule(settings_.most_pairs);
    std::vector<double> ratios;
    while (!rule.has_decided(ratios)) {
        settings_.on_progress(
            fmt::format("{}: pair {} of at most {}", experiment.change, ratios.size() + 1, settings_.most_pairs));
        // The two take turns to go first, so that a drift of the machine's speed favours neither.
        const bool is_control_first = ratios.size() % 2 == 0;
        const TimedRun first = is_control_first ? runner_.run_control(change) : runner_.run_changed(change);
        const TimedRun next = is_control_first ? runner_.run_changed(change) : runner_.run_control(change);
        const TimedRun& control = is_control_first ? first : next;
        const TimedRun& changed = is_control_first ? next : first;
        if (fails_unchanged(control) || fails_changed(changed, experiment)) {
            return;
        }
        ratios.push_back(ratio(control.time, changed.time));
        pairs_.push_back({experiment.id, control.time, changed.time, control.peak_rss, changed.peak_rss});
        outputs.add_unchanged(control);
        outputs.add_changed(changed);
        experiment.sameness = outputs.verdict();
    }
}

bool Experimenter::fails_unchanged(const TimedRun& run) {
    if (run.status == settings_.good_status) {
        return false;
    }
    failure_ = fmt::format(
        "The command {} with no change made, so it was not timed. If that is how it should end, give --status {}.",
        ending_text(run.status), run.status);
    show_errors(run);
    return true;
}

bool Experimenter::fails_changed(const TimedRun& run, Experiment& experiment) const {
    if (run.status == settings_.good_status) {
        return false;
    }
    experiment.end = ExperimentEnd::failed;
    experiment.sameness = Sameness::different;
    experiment.remark = fmt::format("The command {} with this change, so it was not timed.", ending_text(run.status));
    experiment.recipe.clear();
    show_errors(run);
    return true;
}

/// They are the program's own data, and so are shown and never saved.
void Experimenter::show_errors(const TimedRun& run) const {
    constexpr std::size_t most_lines = 5;
    settings_.on_progress("the command " + ending_text(run.status));
    const std::vector<std::string> lines =
        run.last_errors.empty() ? std::vector<std::string>() : split(run.last_errors, '\n');
    for (const std::string& line : std::span(lines).last(std::min(lines.size(), most_lines))) {
        settings_.on_progress("| " + line);
    }
}

} // namespace memsample
