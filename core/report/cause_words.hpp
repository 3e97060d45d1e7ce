#pragma once

// The parts of findings that say why an access is slow, and what to do.

#include "advice/finding.hpp"
#include "report/worded_finding.hpp"

namespace memsample {

/// Each adds to the finding's text, and sets its remedy.
void explain_wait(WordedFinding& words, const finding::LongestWait& wait);
/// This one also sets its kind.
void explain_cause(WordedFinding& words, const Profile& profile, const finding::SlowLoop& loop);

} // namespace memsample
