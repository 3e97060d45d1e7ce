#pragma once

#include "advice/regular_misses.hpp"

namespace memsample {

/// Gives a loop its pace, and its uses their miss rates. Those come from the hardware where it saw enough, or else from
/// bursts or a trace, or else from strides and sizes.
void find_rates(StudiedLoop& loop, const Profile& profile, const CodeMeasure& measure, const Evidence& evidence);

/// For a use with a stride, or one that crosses rows.
RegularMisses::Walk walk_of(const DataUse& use, const Tables& tables);

} // namespace memsample
