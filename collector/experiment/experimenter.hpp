#pragma once

#include "experiment/change_runner.hpp"
#include "experiment/output_judge.hpp"

namespace memsample {

struct ExperimentSettings {
    std::uint32_t most_pairs = 10;
    int good_status = 0; ///< A run that ends otherwise has failed.
    std::function<void(const std::string&)> on_progress;
};

/// Tries changes on one command, one after another.
class Experimenter {
public:
    Experimenter(ChangeRunner& runner, ExperimentSettings settings) : runner_(runner), settings_(std::move(settings)) {}

    /// How often `try_all` may run the command for so many changes.
    static std::uint64_t most_runs(std::size_t changes, std::uint32_t most_pairs);

    /// Numbers the experiments from `first_id`. After Ctrl-C, or a failure without a change, the rest are not run.
    void try_all(const std::vector<PreparedChange>& changes, Id first_id);

    const std::vector<Experiment>& experiments() const { return experiments_; }
    const std::vector<TimedPair>& pairs() const { return pairs_; }
    bool was_interrupted() const { return was_interrupted_; }
    /// Whether the command failed with no change made.
    bool has_command_failed() const { return !failure_.empty(); }

private:
    void run_alone(const std::vector<PreparedChange>& changes);
    void try_one(const PreparedChange& change, Experiment& experiment);
    void time_pairs(const PreparedChange& change, Experiment& experiment, OutputJudge& outputs);
    /// These return whether the run has failed, and then say so.
    bool fails_unchanged(const TimedRun& run);
    bool fails_changed(const TimedRun& run, Experiment& experiment) const;
    void show_errors(const TimedRun& run) const;

    ChangeRunner& runner_;
    ExperimentSettings settings_;
    WatchedRun alone_;
    std::string failure_;
    std::vector<Experiment> experiments_;
    std::vector<TimedPair> pairs_;
    bool was_interrupted_ = false;
};

} // namespace memsample
