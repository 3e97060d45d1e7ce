#pragma once

#include "model/measurement.hpp"

namespace memsample {

/// Levels as table columns group them.
enum class Tier : std::uint8_t { unknown, l1, fill_buffer, l2, l3, ram, far, missed };
inline constexpr std::size_t tier_count = static_cast<std::size_t>(Tier::missed) + 1;

Tier tier_of(Outcome outcome);

/// The weights of some samples. Their squares tell how much the sum would vary by chance.
struct WeightSum {
    double sum = 0;
    double squares = 0;

    void add(double weight, double times = 1) {
        sum += times * weight;
        squares += times * weight * weight;
    }
    WeightSum& operator+=(const WeightSum& other) {
        sum += other.sum;
        squares += other.squares;
        return *this;
    }
};

/// Sums over a set of samples. Whole numbers count samples, an amount adds up their periods, and a weight is what the
/// choice of streams makes of each: see Weighing.
struct Tally {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t inferred = 0;  ///< placed by an inferred address, or by an anchor alone
    std::uint64_t estimated = 0; ///< in an untracked heap block, whose object is a guess
    std::uint64_t loads = 0;
    std::uint64_t stores = 0;
    double weight = 0;
    double squared_weight = 0;

    // What the hardware measured, of loads and stores alike.
    std::uint64_t with_level = 0;
    std::uint64_t hitm = 0;
    std::uint64_t locked = 0;
    WeightSum load_amount;
    WeightSum store_amount;

    // The same of the kind that is weighed alone.
    std::uint64_t weighed_samples = 0;
    std::uint64_t l1_misses = 0;
    WeightSum l1_miss_amount;
    WeightSum weight_past_l2;
    double timed_amount = 0; ///< of the samples that have a latency
    double cycles = 0;       ///< period times latency
    double tlb_amount = 0;   ///< of the samples that have a TLB result
    double tlb_miss_amount = 0;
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
    /// For a sample that has been added.
    void add_measurement(const Measurement& measured);
    Tally& operator+=(const Tally& other);

    WeightSum weights() const { return {weight, squared_weight}; }
    /// Whether the hardware said anything of these samples.
    bool has_levels() const { return with_level > 0; }
    double weight_in(Tier tier) const { return tier_weight.at(static_cast<std::size_t>(tier)); }
};

/// The part of a Tally that differs between the samples of one site. It is small, for the loops over rows.
struct SiteSums {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t anchored = 0;
    WeightSum weights;

    void add(std::uint64_t address, std::uint64_t anchor, std::uint64_t weight, std::uint64_t times = 1) {
        samples += times;
        with_address += address != 0 ? times : 0;
        anchored += anchor != 0 ? times : 0;
        weights.add(static_cast<double>(weight), static_cast<std::uint32_t>(times));
    }
    SiteSums& operator+=(const SiteSums& other);
    Tally tally(const Site& site) const;
};

/// A proportion with its 95% interval.
struct Share {
    double value = 0;
    double low = 0;
    double high = 0;
};

/// Wilson's score interval for a proportion seen in `samples` independent samples.
Share wilson_interval(double proportion, double samples);
/// How many samples of equal weight these are worth, after Kish.
double effective_samples(const WeightSum& weights);
/// The share of `whole` that `part` of its samples have. Unequal weights count as fewer samples.
Share share_of(const WeightSum& part, const WeightSum& whole);

} // namespace memsample
