#pragma once

// What misses cost, and how far each of those figures, and each assumption beside them, may be off.

#include "model/tables.hpp"
#include "stats/estimate.hpp"

#include <vector>

namespace memsample {

/// Times are in nanoseconds. A line's time is what it takes where many are fetched in order.
struct Penalties {
    double cycle = 0;
    double l2_latency = 0;
    double l3_latency = 0;
    double ram_latency = 0;
    double page_walk = 0;
    double split_access = 0;
    double page_fault = 0;
    double l2_line = 0;
    double l3_line = 0;
    double ram_line = 0;
    double usable_l3_bytes = 0;
    double atomic_factor = 1; ///< on the cycles that a loop's shape gives an atomic operation, which are Intel's
};

/// The session's calibration, or else typical figures for its caches.
Penalties penalties_of(const Tables& tables);

/// One way that things may be. An estimate is worked out in many such cases, whose spread gives its range.
struct Case {
    Penalties penalties;
    // These are factors around 1.
    double core = 1;    ///< on the time of a round whose data is in L1
    double overlap = 1; ///< on the number of misses that are under way at once
    double pace = 1;    ///< on a pace that was measured
    double gain = 1;    ///< on a gain, for the error of the loop's share and the variation between runs
    /// How well a remedy works, on two counts. Each is from 0 for the best to 1 for the worst.
    std::array<double, 2> luck{0.5, 0.5};
};

/// They are the same in every report.
std::vector<Case> draw_cases(const Tables& tables);

/// From one factor to another.
struct FactorRange {
    double best = 1;
    double worst = 1;
    /// With 1, each doubling is as likely as the next. With more, the best is seldom reached.
    double skew = 1;

    double at(double luck) const;
};

/// Some nanoseconds, in each case.
using TimeByCase = std::vector<double>;

void add_by_case(TimeByCase& sum, const TimeByCase& more);

} // namespace memsample
