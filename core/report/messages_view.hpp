#pragma once

#include "scan/selection.hpp"

#include <ostream>

namespace memsample {

/// A line of CSV for each selected MPI call.
void dump_messages(std::ostream& out, const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
