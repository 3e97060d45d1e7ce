#pragma once

#include "store/join/run_files.hpp"
#include "store/session.hpp"

#include <memory>

namespace memsample {

/// Is shown each of several files in turn, as it is joined.
using PartVisitor = std::function<void(const RunFile&, const Session&)>;

/// The files of one run as a single session, on one time axis. Only their tables are merged, in memory.
std::unique_ptr<Session> open_run(const std::vector<RunFile>& files, const Job& job, const PartVisitor& visit = {});

} // namespace memsample
