#pragma once

#include "analysis/layout/handovers.hpp"
#include "analysis/layout/sample_typer.hpp"
#include "stats/tally.hpp"

namespace memsample {

/// What one thread does at one place in a line, with one instruction.
struct LineUse {
    Id thread = 0;
    Id site = 0;
    std::uint64_t offset = 0; ///< in the line
    bool writes = false;
    Id region = 0;
    Id object = 0;
    TypedAccess typed;
    Tally tally;
};

/// A cache line that passed between the threads of a process, while one of them wrote it.
struct SharedLine {
    Id process = 0;
    std::uint64_t address = 0;
    std::uint64_t handovers = 0; ///< that samples saw, or that the marks of a trace prove
    std::uint32_t turns = 0;     ///< as Contest has them
    bool is_true = false;        ///< the threads use the same bytes
    std::vector<LineUse> uses;   ///< heaviest first
    Tally tally;
};

/// Finds who uses which bytes of some lines, while those are contested. The lines are in the order of the contests,
/// and their uses have no order and no types yet.
std::vector<SharedLine> find_line_uses(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                       const Contests& contests, const Job& job);

} // namespace memsample
