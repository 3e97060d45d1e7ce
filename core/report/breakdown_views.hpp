#pragma once

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

// The code and objects views, from a breakdown that has already been made with these keys.

Report code_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);
Report objects_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);
/// With these of the breakdown's groups, in place of all. The shares of objects are of `whole`.
Report code_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys,
                   const std::vector<Group>& groups);
Report objects_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys,
                      const std::vector<Group>& groups, const Tally& whole);

Report processes_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);

} // namespace memsample
