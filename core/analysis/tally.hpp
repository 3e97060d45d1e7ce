#pragma once

#include "model/outcome.hpp"
#include "model/records.hpp"

namespace memsample {

/// Levels as table columns group them.
enum class Tier : std::uint8_t { unknown, l1, fill_buffer, l2, l3, ram, far, missed };
inline constexpr std::size_t tier_count = static_cast<std::size_t>(Tier::missed) + 1;

Tier tier_of(Outcome outcome);

/// Sums over a set of samples. Counts are samples; all else is weighted by each sample's period.
struct Tally {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t inferred = 0;  ///< placed by an inferred address, or by an anchor alone
    std::uint64_t estimated = 0; ///< in an untracked heap block, whose object is a guess
    std::uint64_t loads = 0;
    std::uint64_t stores = 0;
    std::uint64_t hitm = 0;
    std::uint64_t locked = 0;
    double weight = 0;
    double squared_weight = 0;
    double timed_weight = 0; ///< of the samples that have a latency
    double cycles = 0;       ///< weight times latency
    double tlb_weight = 0;   ///< of the samples that have a TLB result
    double tlb_miss_weight = 0;
    std::array<double, tier_count> tier_weight{};

    void add(const Site& site, std::uint64_t address, std::uint64_t anchor, std::uint64_t sample_weight) {
        const auto value = static_cast<double>(sample_weight);
        ++samples;
        with_address += address != 0 ? 1 : 0;
        inferred += site.inferred || anchor != 0 ? 1 : 0;
        loads += site.kind == AccessKind::load ? 1 : 0;
        stores += site.kind == AccessKind::store ? 1 : 0;
        weight += value;
        squared_weight += value * value;
    }
    void add_outcome(Outcome outcome, std::uint64_t latency, std::uint64_t sample_weight);
    Tally& operator+=(const Tally& other);

    /// Whether the hardware said anything of these samples.
    bool has_levels() const;
};

/// A proportion with its 95% interval.
struct Share {
    double value = 0;
    double low = 0;
    double high = 0;
};

/// Wilson's score interval for a proportion seen in `samples` independent samples.
Share wilson_interval(double proportion, double samples);
/// The share of `whole` that `weight` is. Unequal weights count as fewer samples, after Kish.
Share share_of(double weight, const Tally& whole);

} // namespace memsample
