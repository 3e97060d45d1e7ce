#pragma once

#include "advice/causes.hpp"
#include "advice/loop_time.hpp"

namespace memsample {

/// A change that may help a loop.
struct Remedy {
    Cause cause;
    const DataUse* use = nullptr; ///< the heaviest that it changes
    std::set<Id> objects;         ///< all that it changes
    ChangedLoop changed;
};

/// At most one for each cause, and padding comes first. Whether it would gain anything is for the caller to work out.
std::vector<Remedy> remedies_for(const StudiedLoop& loop, const Profile& profile);

} // namespace memsample
