#include "stats/tally.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {

Tier tier_of(Outcome outcome) {
    if (outcome.missed) {
        return Tier::missed;
    }
    switch (outcome.level) {
    case Level::l0:
    case Level::l1:
        return Tier::l1;
    case Level::fill_buffer:
        return Tier::fill_buffer;
    case Level::l2:
        return Tier::l2;
    case Level::l3:
    case Level::l4:
    case Level::other_cache:
        return Tier::l3;
    case Level::local_ram:
        return Tier::ram;
    case Level::unknown:
        return Tier::unknown;
    default:
        return Tier::far;
    }
}

void Tally::add_measurement(const Measurement& measured) {
    const Outcome& outcome = measured.outcome;
    const auto period = static_cast<double>(measured.period);
    with_level += outcome.level != Level::unknown ? 1 : 0;
    hitm += outcome.hitm ? 1 : 0;
    locked += outcome.locked ? 1 : 0;
    load_amount.add(measured.kind == AccessKind::load ? period : 0);
    store_amount.add(measured.kind == AccessKind::store ? period : 0);
    if (!measured.is_weighed) {
        return;
    }
    ++weighed_samples;
    if (measured.depth >= Depth::past_l1) {
        ++l1_misses;
        l1_miss_amount.add(period);
    }
    if (measured.depth == Depth::past_l2) {
        weight_past_l2.add(static_cast<double>(measured.weight));
    }
    timed_amount += measured.latency != 0 ? period : 0;
    cycles += period * static_cast<double>(measured.latency);
    tlb_amount += outcome.tlb != TlbResult::unknown ? period : 0;
    tlb_miss_amount += outcome.tlb == TlbResult::miss ? period : 0;
    tier_weight[static_cast<std::size_t>(tier_of(outcome))] += static_cast<double>(measured.weight);
}

Tally& Tally::operator+=(const Tally& other) {
    for (const auto count :
         {&Tally::samples, &Tally::with_address, &Tally::inferred, &Tally::estimated, &Tally::loads, &Tally::stores,
          &Tally::with_level, &Tally::hitm, &Tally::locked, &Tally::weighed_samples, &Tally::l1_misses}) {
        this->*count += other.*count;
    }
    for (const auto sum : {&Tally::weight, &Tally::squared_weight, &Tally::timed_amount, &Tally::cycles,
                           &Tally::tlb_amount, &Tally::tlb_miss_amount}) {
        this->*sum += other.*sum;
    }
    for (const auto sum : {&Tally::load_amount, &Tally::store_amount, &Tally::l1_miss_amount, &Tally::weight_past_l2}) {
        this->*sum += other.*sum;
    }
    std::ranges::transform(tier_weight, other.tier_weight, tier_weight.begin(), std::plus());
    return *this;
}

SiteSums& SiteSums::operator+=(const SiteSums& other) {
    samples += other.samples;
    with_address += other.with_address;
    anchored += other.anchored;
    weights += other.weights;
    return *this;
}

Tally SiteSums::tally(const Site& site) const {
    return {.samples = samples,
            .with_address = with_address,
            .inferred = site.inferred ? samples : anchored,
            .loads = site.kind == AccessKind::load ? samples : 0,
            .stores = site.kind == AccessKind::store ? samples : 0,
            .weight = weights.sum,
            .squared_weight = weights.squares};
}

Share wilson_interval(double proportion, double samples) {
    if (samples <= 0) {
        return {0, 0, 1};
    }
    constexpr double z = 1.959964;
    const double pull = z * z / samples;
    const double centre = (proportion + pull / 2) / (1 + pull);
    const double reach = z * std::sqrt((proportion * (1 - proportion) + pull / 4) / samples) / (1 + pull);
    return {proportion, std::clamp(centre - reach, 0.0, proportion), std::clamp(centre + reach, proportion, 1.0)};
}

double effective_samples(const WeightSum& weights) {
    return ratio(weights.sum * weights.sum, weights.squares);
}

Share share_of(const WeightSum& part, const WeightSum& whole) {
    const double share = std::min(ratio(part.sum, whole.sum), 1.0);
    // Kish's number supposes that the part's weights are like the others'. A few loads from RAM among many hits are
    // not, so the variance of the ratio itself sets the number wherever it is the larger.
    const double other_squares = std::max(whole.squares - part.squares, 0.0);
    const double variance =
        ratio((1 - share) * (1 - share) * part.squares + share * share * other_squares, whole.sum * whole.sum);
    const double samples = effective_samples(whole);
    const double spread = share * (1 - share);
    // The margin keeps rounding from deciding, where the part is all or nothing.
    const bool varies_more = spread > 1e-9 && variance * samples > spread;
    return wilson_interval(share, varies_more ? spread / variance : samples);
}

} // namespace memsample
