// How much of a run's cost its files may lack. docs/comparing.md gives the rules.
#pragma once

#include "compare/cost.hpp"

namespace memsample {

/// For time and the wait: lost, throttled and unsampled time. The run's total and grain must be known.
void bound_lost_samples(RunCosts& run, const Profile& profile, const Selection& selection, const StreamChoice& streams,
                        const Job& job);
/// For misses: what ran untraced.
void bound_lost_accesses(RunCosts& run, const Profile& profile, const StreamChoice& streams);
/// For the heap's peak.
void bound_lost_blocks(RunCosts& run, const Profile& profile);
/// For every metric: the file's flaws, an early end, and the blocks whose names were lost.
void bound_lost_parts(RunCosts& run, const Profile& profile, const Selection& selection);

/// Finds the runs that did not go as far as the others, or that covered less time.
void bound_unlike_extents(const std::vector<RunCosts*>& runs);

} // namespace memsample
