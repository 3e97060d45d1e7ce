#pragma once

#include "analysis/layout/sample_typer.hpp"

namespace memsample {

/// What one thread does at one place in a line, with one instruction.
struct LineUse {
    Id thread = 0;
    Id site = 0;
    std::uint64_t offset = 0; ///< in the line
    bool writes = false;
    Id object = 0;
    TypedAccess typed;
    Tally tally;
};

/// A cache line that passed between the threads of a process, while one of them wrote it.
struct SharedLine {
    Id process = 0;
    std::uint64_t address = 0;
    std::uint64_t handovers = 0; ///< that samples saw, or that the marks of a trace prove
    bool is_true = false;        ///< the threads use the same bytes
    std::vector<LineUse> uses;   ///< heaviest first
    Tally tally;
};

struct Sharing {
    StreamChoice streams;
    std::vector<SharedLine> lines; ///< heaviest first
    std::uint64_t more_lines = 0;  ///< with the fewest handovers, which were left out
    Tally total;
};

/// The scan finds the contested lines. If there are any, a second one finds who uses them, and has the job's progress.
Planned<Sharing> plan_sharing(Scan& scan, const Selection& selection, const StreamChoice& streams, const Job& job);

/// The fittest streams that show threads side by side.
StreamChoice streams_for_sharing(const Profile& profile, const Selection& selection);

/// Such as `counters.hits`, or else the variable's name; empty if neither is known.
std::string field_name(const Profile& profile, const LineUse& use);

} // namespace memsample
