#pragma once

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

// The code and objects views, from a breakdown that has already been made with these keys.

Report code_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);
Report objects_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);

Report processes_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys);

} // namespace memsample
