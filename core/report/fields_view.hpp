#pragma once

#include "analysis/layout/fields.hpp"
#include "report/table.hpp"

namespace memsample {

Report fields_report(const Profile& profile, const Selection& selection, const FieldBreakdown& breakdown);

} // namespace memsample
