#pragma once

// What an experiment tells its user, in whole sentences.

#include "experiment/change_runner.hpp"

namespace memsample {

/// Empty if the change took effect. `alone` is of the run without the agent.
std::string why_not_applied(const PreparedChange& change, const WatchedRun& changed, const WatchedRun& alone);

/// The programs that ran without the change; empty if there were none.
std::string left_out_text(const Reach& reach);

/// What to write, or to set, to have the change without memsample.
std::string recipe_for(const PreparedChange& change, const Reach& reach);

/// Like `exited with status 3`.
std::string ending_text(int status);

} // namespace memsample
