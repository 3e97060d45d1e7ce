#pragma once

#include "report/finding_words.hpp"
#include "report/views.hpp"

namespace memsample {

/// What answers "where should I look first?".
struct Overview {
    std::string heading; ///< times and sample counts, in a line
    std::string verdict; ///< whether it is memory-bound, and why
    std::vector<WordedFinding> findings;
    Report summary;
    Table code; ///< the top rows, with only their main columns shown
    Table objects;
    Table stores;            ///< empty unless the hardware sampled stores, and the other tables weigh something else
    Table processes;         ///< empty unless the session is of a machine, or of several running processes
    bool is_by_loop = false; ///< The rows of `code` are loops, and not lines.
    bool has_exact_shares = false;
    std::vector<std::string> notes; ///< on what this recording lacks
    std::vector<std::string> method_notes;
};

Overview make_overview(const Profile& profile, const Query& query, const Job& job);

} // namespace memsample
