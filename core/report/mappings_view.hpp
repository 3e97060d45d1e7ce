#pragma once

#include "analysis/layout/mappings.hpp"
#include "report/table.hpp"

namespace memsample {

Report mappings_report(const Profile& profile, const Selection& selection, const Mappings& mappings);

} // namespace memsample
