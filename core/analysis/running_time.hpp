#pragma once

#include "scan/stream_choice.hpp"

namespace memsample {

struct RunningTime {
    double nanoseconds = 0;
    /// Where sleep can't be told from code that draws no samples, it counts as running.
    bool may_include_sleep = false;
};

/// For how long the selected threads ran, as far as the times of hardware samples tell. It is for sessions with no
/// timer.
RunningTime estimate_running_time(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                  const Job& job);

} // namespace memsample
