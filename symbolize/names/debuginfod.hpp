#pragma once

#include "support/file.hpp"

#include <stop_token>

namespace memsample {

/// Downloads debug files, but only from the servers that DEBUGINFOD_URLS names.
class Debuginfod {
public:
    /// A download ends when `stop` is requested, or when it has stood still for the time-out.
    /// After a time-out no more are tried, so that a dead server is waited for only once.
    File fetch(const std::string& build_id, const std::stop_token& stop);

    bool timed_out() const { return timed_out_; }

private:
    bool timed_out_ = false;
};

} // namespace memsample
