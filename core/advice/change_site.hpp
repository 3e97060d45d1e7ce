#pragma once

// From the name of some data to the calls that allocate it, by which the agent of `memsample try` knows its blocks.

#include "profile/code_map.hpp"
#include "profile/profile.hpp"

namespace memsample {

struct SiteCall {
    /// The site that the blocks are named by, and as many of its callers as tell them from other blocks.
    std::vector<Id> sites;
    std::uint32_t frames_inside = 0; ///< the most that were seen between that site and the allocator
};

struct ChangeSite {
    std::vector<SiteCall> calls;
    std::vector<Variable> variables;
    std::vector<std::string> places; ///< where a user would edit
    std::string obstacle;            ///< as a sentence, if there are neither calls nor variables
    bool may_be_missed = false;      ///< A recording of every allocation might have it.
};

/// Like `app.c:12`, or else the function. It is also a name of the site.
std::string place_to_edit(const CodePlace& place);

/// `name` is as --object takes it. A call has up to `most_depth` sites.
ChangeSite find_change_site(const Profile& profile, const std::string& name, std::size_t most_depth);

/// The lines that allocate the largest blocks that have samples, the largest first.
std::vector<std::string> places_of_large_blocks(const Profile& profile, std::uint64_t least_bytes);

} // namespace memsample
