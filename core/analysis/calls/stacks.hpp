#pragma once

#include "profile/code_map.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// The samples that agree in their process, call chain, site and object.
struct StackTally {
    Id process = 0;
    Id call = 0;
    Id site = 0;
    Id object = 0;
    std::uint64_t samples = 0;
    std::uint64_t weight = 0;
    std::uint64_t periods = 0; ///< their sum, which is the weight unless loads and stores are weighed apart
    double squared_weight = 0;
};

std::vector<StackTally> tally_stacks(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                     const Job& job);

/// The site, and then those of its callers.
std::vector<Id> sites_of_stack(const Tables& tables, const StackTally& stack);

/// A site's inline chain, innermost first. It has at least one frame.
std::vector<CodePlace> frames_of_site(const Tables& tables, Id site);

} // namespace memsample
