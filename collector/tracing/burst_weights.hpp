#pragma once

// How many of the accesses that ran natively each burst stands for. docs/tracing.md explains it.

#include "protocol/channel.hpp"

namespace memsample {

/// What a burst's kept accesses show of the code that it ran.
struct BurstCode {
    double returns = 0; ///< their share of the accesses
    double sprawl = 0;  ///< the share of them whose instruction came up for the first time; near 0 in a small loop
};

/// How quickly a thread accessed memory when a burst began.
struct Pace {
    double counted = 0;    ///< accesses a nanosecond, under the tracer
    double native = 0;     ///< the same without it, as estimated
    double of_a_fault = 0; ///< accesses for each page fault; 0 unless it made those steadily
};

Pace pace_of(const agent::BurstStart& start, const BurstCode& code);

/// The accesses that a burst takes of the gap before `end_of_gap`. `other` is the pace of the burst at the gap's other
/// end, and null if there is none.
double accesses_in_gap(const agent::BurstStart& end_of_gap, const Pace& own, const Pace* other);

} // namespace memsample
