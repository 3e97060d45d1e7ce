#pragma once

#include "analysis/experiments.hpp"
#include "report/table.hpp"

namespace memsample {

Report try_report(const std::vector<ExperimentResult>& results);

/// The best gain against the unchanged program, or that there is none beyond noise.
std::string try_sentence(const std::vector<ExperimentResult>& results);

} // namespace memsample
