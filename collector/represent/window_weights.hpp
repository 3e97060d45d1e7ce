#pragma once

#include "model/records.hpp"
#include "represent/iteration_counter.hpp"

namespace memsample {

/// What is left of a probe once its windows are written, and the native time that they stand for.
struct ProbeRecord {
    struct ThreadPart {
        std::uint64_t rows = 0; ///< traced, whether kept or not
        std::vector<DetailWindow> windows;
    };

    std::uint32_t behaviour = 0; ///< 0 if it is like none
    Signature signature;         ///< of the samples that were taken meanwhile
    std::vector<ThreadPart> threads;
    std::uint64_t busy_time = 0;
    double lead_pace = 0; ///< traced rows a nanosecond, of the thread that the counter watches
    std::uint64_t lead_period_rows = 0;
    std::optional<IterationCounter> counter;
    std::uint64_t native_time = 0;
};

/// The probe's windows, with what each stands for. `alike_time` and `unlike_time` are native CPU time of
/// behaviours that have no probe of their own.
std::vector<DetailWindow> weigh_windows(const ProbeRecord& probe, std::uint64_t alike_time, std::uint64_t unlike_time);

} // namespace memsample
