#pragma once

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

/// Accesses and predicted misses. Unknown unless the session has bursts or a trace.
void put_misses(Table& table, const Breakdown& breakdown, const Group& group);
/// Misses by cause, those of the TLBs, the use of lines and the bytes a second. With `are_shown`, people see the main
/// ones.
void put_miss_causes(Table& table, const Breakdown& breakdown, const Group& group, bool are_shown);
/// Of the group's instruction with the most misses.
void put_pattern(Table& table, const Tables& tables, const Group& group);
/// Names the cache beside the table, and says in the notes how misses are predicted.
void describe_misses(Report& report, const Profile& profile, const Breakdown& breakdown);

/// What a selective trace leaves out; empty for any other stream.
std::string selective_trace_note(const Profile& profile);

} // namespace memsample
