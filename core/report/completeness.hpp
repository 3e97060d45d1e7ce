// What a session lacks, in warnings that name its file. Flaws are of the file, and hide an unknown part of the run.
// Losses are what the recorder knew that it missed.
#pragma once

#include "store/session.hpp"

namespace memsample {

/// Those of a joined session name its own files, and not `name`.
std::vector<std::string> flaw_warnings(const Session& session, const std::string& name);
std::vector<std::string> loss_warnings(const Tables& tables, const std::string& name);

} // namespace memsample
