#pragma once

#include "model/experiment_records.hpp"
#include "os/command_timer.hpp"

#include <set>

namespace memsample {

/// Tells whether a change has altered what a command writes. A stream that varies by itself, as one with a time in it
/// does, can't tell.
class OutputJudge {
public:
    void add_unchanged(const TimedRun& run) {
        output_.unchanged.insert(run.output_digest);
        errors_.unchanged.insert(run.errors_digest);
    }

    void add_changed(const TimedRun& run) {
        output_.changed.insert(run.output_digest);
        errors_.changed.insert(run.errors_digest);
    }

    /// Progress and times often go to stderr, so where only that varies, the output decides.
    Sameness verdict() const {
        return errors_.verdict() == Sameness::different ? Sameness::different : output_.verdict();
    }

private:
    struct Digests {
        std::set<std::uint64_t> unchanged;
        std::set<std::uint64_t> changed;

        Sameness verdict() const {
            if (unchanged.size() != 1) {
                return Sameness::unknown;
            }
            return changed == unchanged ? Sameness::same : Sameness::different;
        }
    };

    Digests output_;
    Digests errors_;
};

} // namespace memsample
