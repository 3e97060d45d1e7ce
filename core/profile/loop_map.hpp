#pragma once

#include "profile/profile.hpp"

namespace memsample {

/// Numbers a session's loops, and finds each site's.
///
/// A site is in the innermost loop of machine code around it. Library code that runs for a line is in the loop of that
/// line. What is left of a function, and each line of Python, counts as a loop with no shape.
class LoopMap {
public:
    explicit LoopMap(const Tables& tables);

    Id loop_of(std::uint64_t site) const { return loops_[site]; }
    /// That of the machine code around the site, from the site itself or from a neighbour; null if it is not known.
    const LoopShape* shape_around(std::uint64_t site) const { return shapes_[site]; }

private:
    std::vector<Id> loops_; ///< by site, as the next is
    std::vector<const LoopShape*> shapes_;
};

/// The profile keeps it.
const LoopMap& loops_of(const Profile& profile);

} // namespace memsample
