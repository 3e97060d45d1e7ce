#pragma once

#include "advice/evidence.hpp"

#include <set>

namespace memsample {

/// A line's accesses to one object may come from several loops, and from several copies of an unrolled one. This is
/// `pair` with the heaviest site of those that move in the most common way.
Group with_typical_site(const Evidence& evidence, const CodeMeasure& measure, const Group& pair);

/// Whether accesses with this stride take one column after another, which needs a loop around their own. That shows in
/// the samples wherever the outer loop is: an instruction that reads a member of structs has only one place within the
/// stride, and one that reads columns has a place for each column.
bool visits_many_columns(const Evidence& evidence, const CodeMeasure& measure, const Group& pair, std::uint64_t stride);

/// A line that follows links or crosses rows through many small objects, which together exceed L2. V8 and .NET map
/// their heaps in such pieces.
struct ScatteredWalk {
    Id site = 0;
    Id object = 0; ///< the heaviest
    Tally tally;
    std::set<Id> objects;
    std::uint64_t bytes = 0; ///< of all those
};

std::vector<ScatteredWalk> find_scattered_walks(const Profile& profile, const CodeMeasure& measure);

} // namespace memsample
