#pragma once

// What the hardware measured of one access, and how such samples are weighed.

#include "model/outcome.hpp"
#include "model/records.hpp"

namespace memsample {

/// Loads and stores are sampled by different rules, and only loads hold a program up for their whole latency. So one
/// kind is weighed at a time. Samples of the other kind are still counted, but weigh nothing.
struct Weighing {
    AccessKind kind = AccessKind::unknown; ///< unknown if every sample simply weighs its period
    bool by_latency = false;

    bool is_by_kind() const { return kind != AccessKind::unknown; }
    /// Whether weights are the wait of loads: latency times period.
    bool is_wait() const { return kind == AccessKind::load && by_latency; }
    /// A sample of no known kind goes with the loads.
    bool includes(AccessKind access) const {
        return !is_by_kind() || (access == AccessKind::store) == (kind == AccessKind::store);
    }
    std::uint64_t weight_of(AccessKind access, std::uint64_t period, std::uint64_t latency) const {
        if (!includes(access)) {
            return 0;
        }
        std::uint64_t weight = 0;
        return __builtin_mul_overflow(period, by_latency ? latency : 1, &weight) ? UINT64_MAX : weight;
    }
};

/// A sample's say in which site or object stands for a row. Where no sample has weight, as in a row of stores, the
/// most sampled one does.
inline double vote_of(std::uint64_t weight) {
    return weight != 0 ? static_cast<double>(weight) : 1e-9;
}

/// How far an access is known to have gone for its line.
enum class Depth : std::uint8_t { unknown, l1, past_l1, past_l2 };

/// `names_near_hits` says that a sample without a level was served from beyond L2.
Depth depth_of(Outcome outcome, std::uint64_t latency, bool names_near_hits);

struct Measurement {
    AccessKind kind = AccessKind::unknown;
    Outcome outcome;
    Depth depth = Depth::unknown;
    std::uint64_t latency = 0;
    std::uint64_t period = 0;
    std::uint64_t weight = 0;
    bool is_weighed = true; ///< it is of the kind that the weighing includes
};

} // namespace memsample
