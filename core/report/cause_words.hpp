#pragma once

// The parts of findings that say why an access is slow, and what to do.

#include "advice/finding.hpp"
#include "report/worded_finding.hpp"

namespace memsample {

inline constexpr const char* links_remedy =
    "It follows links, one miss after another: lay the nodes out in the order of their use, or use an array.";

/// Sentences that each have a space before them; empty if nothing is known.
std::string evidence_text(const Tables& tables, const CacheEvidence& evidence);

/// Each adds to the finding's text, and sets its remedy.
void explain_column(WordedFinding& words, const cause::ColumnWalk& walk);
void explain_wait(WordedFinding& words, const finding::LongestWait& wait);
/// This one also sets its kind.
void explain_cause(WordedFinding& words, const Profile& profile, const finding::FarAccess& access);

} // namespace memsample
