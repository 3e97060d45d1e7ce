#pragma once

// What a session holds of `memsample try`. docs/file-format.md describes every field.

#include "model/records.hpp"

namespace memsample {

enum class ExperimentEnd : std::uint8_t { timed, not_applied, failed, not_run };

/// Whether the changed runs wrote and exited as the controls did. It is unknown where the controls differ among
/// themselves.
enum class Sameness : std::uint8_t { unknown, same, different };

/// One change, tried against a control.
struct Experiment {
    Id id = 0;
    std::string change; ///< as --change takes it
    ExperimentEnd end = ExperimentEnd::not_run;
    std::uint32_t most_pairs = 0; ///< that were planned, on which the interval depends
    Sameness sameness = Sameness::unknown;
    std::string remark; ///< why it was not timed, or else what the change did not reach; whole sentences
    std::string recipe;
};

/// A control and a changed run, one right after the other.
struct TimedPair {
    Id experiment = 0;
    std::uint64_t control_time = 0;
    std::uint64_t changed_time = 0;
    std::uint64_t control_peak_bytes = 0;
    std::uint64_t changed_peak_bytes = 0;
};

} // namespace memsample
