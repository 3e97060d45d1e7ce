#pragma once

// How much of each object is in use. Every view takes its figures from here.

#include "scan/scan.hpp"
#include "stats/used_bytes.hpp"

#include <map>

namespace memsample {

struct ObjectExtent {
    UsedSize used;
    std::uint64_t span = 0;
};

/// From `streams`, and from bursts where the session has those too. A variable lies at different addresses in different
/// processes, and gets the figure of the process that uses the most. A mapping that they share gets that of them all.
Planned<std::map<Id, ObjectExtent>> plan_extents(Scan& scan, const Selection& selection, const StreamChoice& streams);

} // namespace memsample
