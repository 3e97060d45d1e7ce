#pragma once

#include "advice/finding.hpp"

namespace memsample {

/// A finding in plain words, with its evidence.
struct WordedFinding {
    std::string kind; ///< Scripts go by this.
    std::string text;
    std::string remedy; ///< the usual one; may be empty

    std::string in_full() const { return remedy.empty() ? text : text + " " + remedy; }
};

WordedFinding put_in_words(const Profile& profile, const Finding& finding);

/// Like `1.2 s in solve, against 300 ms in a typical rank`.
std::string difference_text(const RankDifference& difference, Unit unit);

} // namespace memsample
