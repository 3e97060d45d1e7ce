#pragma once

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

/// Accesses and predicted misses. Unknown unless the session has bursts or a trace.
void put_misses(Table& table, const Breakdown& breakdown, const Group& group);
/// Of the group's instruction with the most misses.
void put_pattern(Table& table, const Tables& tables, const Group& group);
/// Names the cache beside the table, and says in the notes how misses are predicted.
void describe_misses(Report& report, const Profile& profile, const Breakdown& breakdown);

/// What a selective trace leaves out; empty for any other stream.
std::string selective_trace_note(const Profile& profile);

} // namespace memsample
