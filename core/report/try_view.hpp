#pragma once

#include "analysis/experiments.hpp"
#include "report/table.hpp"

namespace memsample {

Report try_report(const std::vector<ExperimentResult>& results);

} // namespace memsample
