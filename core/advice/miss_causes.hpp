#pragma once

// Why the accesses of one line to one object miss the caches.

#include "advice/access_traits.hpp"
#include "advice/evidence.hpp"

namespace memsample {

/// None unless they go down a column.
std::optional<cause::ColumnWalk> column_walk_of(const Evidence& evidence, const CodeMeasure& measure,
                                                const AccessTraits& traits, const Group& pair);

Cause cause_of_misses(const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                      const Group& pair);

} // namespace memsample
