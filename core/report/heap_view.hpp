#pragma once

#include "analysis/heap/heap_survey.hpp"
#include "report/table.hpp"

namespace memsample {

Report heap_report(const Profile& profile, const HeapSurvey& survey);

} // namespace memsample
