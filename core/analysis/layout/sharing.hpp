#pragma once

#include "analysis/layout/line_uses.hpp"
#include "analysis/layout/sample_typer.hpp"

namespace memsample {

struct Sharing {
    StreamChoice streams;
    std::vector<SharedLine> lines; ///< heaviest first
    std::uint64_t more_lines = 0;  ///< with the fewest handovers, which were left out
    Tally total;
    /// Lines of a trace whose different bytes two threads each wrote for long, but only one after the other.
    std::vector<SharedLine> written_in_turn;
};

/// The scan finds the contested lines. If there are any, a second one finds who uses them, and has the job's progress.
Planned<Sharing> plan_sharing(Scan& scan, const Selection& selection, const StreamChoice& streams, const Job& job);

/// The fittest streams that show threads side by side.
StreamChoice streams_for_sharing(const Profile& profile, const Selection& selection);

/// Such as `counters.hits`, or else the variable's name; empty if neither is known.
std::string field_name(const Profile& profile, const LineUse& use);

} // namespace memsample
