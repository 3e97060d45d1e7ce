#pragma once

#include "compare/cost.hpp"

namespace memsample {

/// Fills in the question's defaults, so that the other runs are asked the same.
void settle_question(CostQuestion& question, const Profile& first);

/// Throws if the session can't answer.
RunCosts measure_run(const Profile& profile, const std::string& name, const CostQuestion& question, const Job& job);

} // namespace memsample
