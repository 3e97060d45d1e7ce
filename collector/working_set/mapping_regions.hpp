#pragma once

#include "convert/converter.hpp"

namespace memsample {

/// Finds the region that each of the kernel's mappings is counted for.
class MappingRegions {
public:
    explicit MappingRegions(Converter& converter) : converter_(converter) {}

    /// That of a block or a mapping that fills it, or holds it. The kernel merges like neighbours, and such a mixture
    /// gets a region of its own. 0 for the agent's memory, and for a mapping that the records have yet to tell of.
    Id region_of(LiveProcess& process, const MappedPages& mapping);

private:
    Id mixture_region(LiveProcess& process, const MappedPages& mapping);

    Converter& converter_;
    BoundedMap<3, Id> mixtures_{10'000}; ///< by process, start and end
};

} // namespace memsample
