#include "profile/heap_level.hpp"

#include "support/units.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// `spread` is the variance of each drawn byte.
Estimate estimate_of(double certain, double drawn, double spread, double at_least) {
    constexpr double z = 1.96;
    const double value = std::max(certain + drawn, at_least);
    // Upwards it is a score interval, which stays honest where few blocks or none were drawn.
    const double above = z * z * spread / 2 + z * std::sqrt(drawn * spread + z * z * spread * spread / 4);
    return {value, std::max(value - z * std::sqrt(drawn * spread), at_least), value + above};
}

double spread_of(const HeapSum& sum, std::uint64_t interval) {
    const double drawn = sum.total() - static_cast<double>(sum.certain);
    return drawn > 0 ? std::max(sum.variance, 0.0) / drawn : static_cast<double>(interval);
}

} // namespace

HeapSum HeapSum::of(const HeapEvent& event) {
    constexpr double most_bytes = 0x1p47;
    const double chance = event.chance();
    const double size = std::min(static_cast<double>(event.size), most_bytes);
    const double weight = std::min(std::round(size / chance), most_bytes);
    HeapSum sum;
    if (event.is_certain || event.interval == 0) {
        sum.certain = static_cast<std::int64_t>(size);
    } else {
        sum.drawn.at(event.is_odd ? 1 : 0) = static_cast<std::int64_t>(weight);
        sum.seen = static_cast<std::int64_t>(size);
        sum.variance = weight * weight * (1 - chance);
    }
    return sum;
}

void HeapSum::add(const HeapSum& other, int sign) {
    // A damaged file may make it wrap.
    const auto add_to = [sign](std::int64_t& sum, std::int64_t part) {
        sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) +
                                        static_cast<std::uint64_t>(part) *
                                            static_cast<std::uint64_t>(std::int64_t{sign}));
    };
    add_to(certain, other.certain);
    add_to(drawn[0], other.drawn[0]);
    add_to(drawn[1], other.drawn[1]);
    add_to(seen, other.seen);
    variance = seen != 0 ? variance + sign * other.variance : 0;
}

Estimate HeapSum::estimate(std::uint64_t interval) const {
    const auto sure = static_cast<double>(certain);
    return estimate_of(sure, std::max(total() - sure, 0.0), spread_of(*this, interval),
                       std::max(sure + static_cast<double>(seen), 0.0));
}

void HeapLevel::observe(std::uint64_t time) {
    const auto certain = static_cast<double>(live.certain);
    at_least_ = std::max(at_least_, certain + static_cast<double>(live.seen));
    peak_time_ = live.total() > highest_ ? time : peak_time_;
    highest_ = std::max(highest_, live.total());
    for (std::size_t half = 0; half < sides_.size(); ++half) {
        Side& side = sides_.at(half);
        const double height = certain + 2 * static_cast<double>(live.drawn.at(half));
        const double verdict = certain + 2 * static_cast<double>(live.drawn.at(1 - half));
        if (height > side.height || (height == side.height && verdict > side.verdict)) {
            side = {height, verdict, live};
        }
    }
}

Estimate HeapLevel::peak() const {
    HeapSum both = sides_[0].then;
    both.add(sides_[1].then, 1);
    const double certain = static_cast<double>(both.certain) / 2;
    return estimate_of(certain, std::max((sides_[0].verdict + sides_[1].verdict) / 2 - certain, 0.0),
                       spread_of(both, interval), at_least_);
}

} // namespace memsample
