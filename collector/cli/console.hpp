#pragma once

#include "report/writers.hpp"
#include "support/job.hpp"
#include "support/units.hpp"

namespace memsample {

/// Writes one line to stderr, with any names in it made harmless.
void say(std::string_view message);

Terminal stdout_terminal();

/// Throws if stdout could not take all that was written to it.
void finish_stdout();

/// Shows how far slow work has come, if stderr is a terminal, and wipes that away afterwards.
class Progress {
public:
    /// Nothing is shown until `delay` has passed.
    explicit Progress(std::string activity, std::uint64_t delay = 400 * millisecond);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { clear(); }

    void show(double fraction);
    void clear();
    /// It must not outlive this object.
    Job job() {
        return {{}, [this](double fraction) { show(fraction); }};
    }

private:
    std::string activity_;
    std::uint64_t next_at_;
    bool is_shown_ = false;
    double furthest_ = 0;
};

} // namespace memsample
