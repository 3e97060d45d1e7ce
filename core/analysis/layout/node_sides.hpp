#pragma once

#include "scan/scan.hpp"

namespace memsample {

/// Of one object's samples that went to memory, or to another node's caches.
struct NodeSides {
    Id object = 0;
    Tally local;
    Tally remote;
};

/// The most remote first; none unless the hardware tells.
Planned<std::vector<NodeSides>> plan_node_sides(Scan& scan, const Selection& selection, const StreamChoice& streams);

} // namespace memsample
