#pragma once

#include "doctor/sampling_cost.hpp"
#include "profile/profile.hpp"

namespace memsample {

struct SelfCheck {
    std::string name;
    bool passed = false;
    std::string evidence;
};

struct SelfTest {
    std::vector<SelfCheck> checks;
    std::optional<SamplingCost> cost;

    bool passed() const;
    /// That of all the checks, in one text.
    std::string evidence() const;
};

/// Whether a recording of the known kernel shows what it did: its addresses, kinds, levels and ranking.
std::vector<SelfCheck> check_recording(const Profile& profile);
/// It fails only if the cost is surely well above the budget.
SelfCheck check_cost(const SamplingCost& cost, double budget);

/// Records the known kernel with the plan's source, as `record` would, checks the session, and measures the cost.
SelfTest self_test(const SourcePlan& plan, const Host& host);

} // namespace memsample
