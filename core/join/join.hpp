#pragma once

#include "join/run_files.hpp"
#include "support/file.hpp"

namespace memsample {

/// The files of one run as a single session, on one time axis. Several are joined in a scratch file.
File join_run(const std::vector<RunFile>& files, const Job& job);

} // namespace memsample
