#pragma once

// The findings that one measure of a program gives.

#include "advice/evidence.hpp"
#include "advice/finding.hpp"

namespace memsample {

/// A finding, with what it is about.
struct Lead {
    Finding finding;
    Id site = 0;
    Id object = 0;
    double weight = 0; ///< in its own measure
    bool is_sharing = false;
    bool is_near = false; ///< its wait is mostly within L2
};

/// Whether it has samples and weight enough for a finding.
bool is_notable(const CodeMeasure& measure, const Tally& tally);
AccessCost cost_of_access(const Evidence& evidence, const CodeMeasure& measure, const Tally& tally, Id site);

/// Cache lines that threads contend for, by the variable or the allocation site. They have no speed-ups yet.
std::vector<Lead> find_contention(const Profile& profile, const CodeMeasure& measure);
/// The access that has most of the wait, wherever it is served from.
std::optional<Lead> find_longest_wait(const Evidence& evidence, const CodeMeasure& loads);
/// Stores that often miss L1.
std::vector<Lead> find_slow_stores(const Evidence& evidence, const CodeMeasure& stores);

} // namespace memsample
