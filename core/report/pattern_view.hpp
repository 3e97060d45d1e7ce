#pragma once

#include "analysis/close_up.hpp"
#include "report/table.hpp"

namespace memsample {

/// Like `sweep`.
std::string pattern_name(const AccessPattern& pattern);
/// Like `column walk, steps of 16 KiB`.
std::string pattern_label(const AccessPattern& pattern);

/// What the loop does, in a sentence or two. Empty if no loop was found.
std::string close_up_sentence(const Profile& profile, const CloseUp& close_up);
/// It has rows only where they were recorded as consecutive.
Report pattern_report(const Profile& profile, const Selection& selection, const CloseUp& close_up);

} // namespace memsample
