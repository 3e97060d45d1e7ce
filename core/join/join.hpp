#pragma once

#include "join/run_files.hpp"
#include "support/file.hpp"

namespace memsample {

class Session;

/// Is shown each of several files as it is joined.
using PartVisitor = std::function<void(const RunFile&, const Session&)>;

/// The files of one run as a single session, on one time axis. Several are joined in a scratch file.
File join_run(const std::vector<RunFile>& files, const Job& job, const PartVisitor& visit = {});

} // namespace memsample
