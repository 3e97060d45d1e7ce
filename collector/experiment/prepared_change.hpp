#pragma once

#include "advice/changes.hpp"
#include "os/system_root.hpp"
#include "protocol/change_plan.hpp"

namespace memsample {

/// A change, with all that its runs need of the recording and of the machine.
struct PreparedChange {
    Change change;
    agent::ChangePlan plan;
    std::filesystem::path library;   ///< of an allocator
    std::vector<std::string> places; ///< where a user would edit; for all sites, the likeliest, if any are known
    std::string obstacle;            ///< why it can't be applied, as a sentence; empty if that is still to be seen
    bool may_site_be_missed = false; ///< by a recording that tracked only a draw of the small blocks
};

/// `profile` may be null unless the change has a site.
PreparedChange prepare_change(const Change& change, const Profile* profile, const SystemRoot& root);

} // namespace memsample
