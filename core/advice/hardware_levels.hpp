#pragma once

// What PEBS or IBS saw of one line of code.

#include "advice/evidence.hpp"

namespace memsample {

/// Latencies are in cycles and times are not. Cores under load are within a factor of two of this.
inline constexpr double assumed_cycles_a_nanosecond = 3;
/// A program is memory-bound with this much of its time spent waiting, and is not with this little.
inline constexpr double much_time = 0.4;
inline constexpr double little_time = 0.2;

bool times_every_miss(const StreamTraits& traits);
/// The wait beyond L2, as a part of the running time, from which code is memory-bound. IBS stands for every load. PEBS
/// times one load at a time and skips the others, so a tenth as much is taken to say the same.
double telling_wait(const StreamTraits& traits);
Share share_past_l2(const Tally& tally);

/// Such lines miss however small the data is, so no advice on its size or order would help.
bool is_from_other_cores(const Tally& tally);
/// For samples of the hardware's own measure.
bool mostly_past_l2(const Tally& tally, const CodeMeasure& loads);
/// Whether the timer's time at this site's line goes to lines from beyond L2.
bool waits_past_l2(const Evidence& evidence, Id site, bool is_of_stores);
/// Whether the hardware saw enough of the loads at this site's line to tell that they stay within L2.
bool loads_stay_near(const Evidence& evidence, Id site);

} // namespace memsample
