#pragma once

#include "advice/verdict.hpp"
#include "report/finding_words.hpp"
#include "report/table.hpp"

namespace memsample {

/// The streams, the run's facts, the verdict and the findings.
Report summary_report(const Profile& profile, const Selection& selection, const Summary& summary,
                      const MemoryVerdict& verdict, const std::vector<WordedFinding>& findings);

/// What the recorder had to say of the session.
std::vector<std::string> recorder_notes(const Tables& tables);

} // namespace memsample
