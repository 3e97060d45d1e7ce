#include "analysis/tally.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {

Tier tier_of(Outcome outcome) {
    if (outcome.missed) {
        return Tier::missed;
    }
    switch (outcome.level) {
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

void Tally::add_outcome(Outcome outcome, std::uint64_t latency, std::uint64_t sample_weight) {
    const auto value = static_cast<double>(sample_weight);
    hitm += outcome.hitm ? 1 : 0;
    locked += outcome.locked ? 1 : 0;
    timed_weight += latency != 0 ? value : 0;
    cycles += value * static_cast<double>(latency);
    tlb_weight += outcome.tlb != TlbResult::unknown ? value : 0;
    tlb_miss_weight += outcome.tlb == TlbResult::miss ? value : 0;
    tier_weight[static_cast<std::size_t>(tier_of(outcome))] += value;
}

Tally& Tally::operator+=(const Tally& other) {
    for (const auto count : {&Tally::samples, &Tally::with_address, &Tally::inferred, &Tally::estimated, &Tally::loads,
                             &Tally::stores, &Tally::hitm, &Tally::locked}) {
        this->*count += other.*count;
    }
    for (const auto sum : {&Tally::weight, &Tally::squared_weight, &Tally::timed_weight, &Tally::cycles,
                           &Tally::tlb_weight, &Tally::tlb_miss_weight}) {
        this->*sum += other.*sum;
    }
    std::ranges::transform(tier_weight, other.tier_weight, tier_weight.begin(), std::plus());
    return *this;
}

bool Tally::has_levels() const {
    return std::any_of(tier_weight.begin() + 1, tier_weight.end(), [](double value) { return value > 0; });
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

Share share_of(double weight, const Tally& whole) {
    return wilson_interval(std::min(ratio(weight, whole.weight), 1.0),
                           ratio(whole.weight * whole.weight, whole.squared_weight));
}

} // namespace memsample
