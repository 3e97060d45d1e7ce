#pragma once

#include "recorder/program_watch.hpp"

#include <future>
#include <stop_token>

namespace memsample {

/// Runs the work that is left at the end of a recording on another thread, so that this one can show its progress and
/// answer signals. Ctrl-C asks the work to hurry, and work that doesn't is left behind.
class Finisher {
public:
    /// Work that is left behind goes on using the recording, so `may_leave` is a promise to exit the process next.
    Finisher(ProgramWatch& program, RecordListener& listener, std::stop_source hurry, bool may_leave);

    /// `fraction` tells how far `work` has come. False if it was left behind. Throws what `work` throws.
    bool run(std::string_view activity, const std::function<void()>& work, const std::function<double()>& fraction);
    bool has_left_work() const { return work_.valid(); }

private:
    ProgramWatch& program_;
    RecordListener& listener_;
    std::stop_source hurry_;
    bool may_leave_;
    std::uint64_t started_at_;
    std::uint64_t hurry_at_ = never;
    std::future<void> work_;
};

} // namespace memsample
