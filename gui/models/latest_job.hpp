#pragma once

#include "support/job.hpp"

#include <string>

namespace memsample {

/// Runs work off the window's thread. Starting new work cancels the old, and so does destruction;
/// nothing of cancelled work reaches the window. Use it only from the window's thread.
class LatestJob {
public:
    /// Hands a function to the window's thread.
    using Post = std::function<void(std::function<void()>)>;
    using Work = std::function<void(const Job&, const Post&)>;

    LatestJob() = default;
    LatestJob(const LatestJob&) = delete;
    LatestJob& operator=(const LatestJob&) = delete;
    ~LatestJob() { cancel(); }

    /// `work` must own all that it reads.
    void start(Work work);
    void cancel() { stop_.request_stop(); }

    /// 1 when the work has ended.
    std::function<void(double)> on_progress = [](double) {};
    std::function<void(const std::string&)> on_error = [](const std::string&) {};

private:
    std::stop_source stop_;
};

/// Handles events until no job is left.
void wait_for_jobs();

} // namespace memsample
