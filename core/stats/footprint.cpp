#include "stats/footprint.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace memsample {

void Footprint::Visits::lower_threshold(std::uint64_t lower) {
    if (lower < threshold) {
        threshold = lower;
        boost::unordered::erase_if(by_hash, [lower](const auto& entry) { return entry.first > lower; });
    }
}

void Footprint::merge(const Footprint& other) {
    widen(other.low_, other.high_);
    for (std::size_t index = 0; index < granules_.size(); ++index) {
        granules_[index].lower_threshold(other.granules_[index].threshold);
        for (const auto& [hash, times] : other.granules_[index].by_hash) {
            granules_[index].add_hash(hash, times);
        }
    }
}

std::optional<std::uint64_t> Footprint::estimate() const {
    const std::optional<Resolved> resolved = resolve();
    return resolved ? std::optional(resolved->bytes) : std::nullopt;
}

std::optional<Footprint::Resolved> Footprint::resolve() const {
    constexpr double enough_repeats = 12;
    for (std::size_t index = 0; index < granule_bits.size(); ++index) {
        const Visits& visits = granules_[index];
        double once = 0;
        double twice = 0;
        double repeats = 0;
        for (const auto& [hash, count] : visits.by_hash) {
            once += count == 1 ? 1 : 0;
            twice += count == 2 ? 1 : 0;
            repeats += static_cast<double>(count - 1);
        }
        // A few hot lines repeat even when the rest is sampled far too thinly to size.
        // Waits favour some lines of a page, such as the first of a stream, so lines count only
        // once nearly all that draw samples have been seen.
        const bool unseen_is_known = index == 0 ? once <= repeats / 50 : twice >= enough_repeats || once <= repeats / 4;
        if (repeats < enough_repeats || !unseen_is_known) {
            continue;
        }
        // Chao's estimator: granules seen once and twice tell how many were not seen at all.
        const double granules = static_cast<double>(visits.by_hash.size()) + once * (once - 1) / (2 * (twice + 1));
        const double kept_fraction = static_cast<double>(visits.threshold) / 0x1p64;
        const auto bytes_in = [&](double count) {
            const double bytes = std::ldexp(std::round(count / kept_fraction), static_cast<int>(granule_bits[index]));
            return bytes < static_cast<double>(span()) ? static_cast<std::uint64_t>(bytes) : span();
        };
        // Her interval is log-normal in the unseen part. Counting only some of the granules adds to its variance.
        const auto seen = static_cast<double>(visits.by_hash.size());
        const double unseen = granules - seen;
        const double odds = once / (twice + 1);
        const double variance = (twice + 1) * odds * odds * (0.5 + odds + odds * odds / 4);
        const double factor = std::exp(1.96 * std::sqrt(std::log1p(ratio(variance, unseen * unseen))));
        const double drawn = 1.96 * std::sqrt((1 - kept_fraction) / seen);
        return Resolved{bytes_in(granules), bytes_in(seen), std::uint64_t{1} << granule_bits[index],
                        bytes_in((seen + unseen / factor) * std::max(1 - drawn, 0.0)),
                        bytes_in((seen + unseen * factor) * (1 + drawn))};
    }
    return std::nullopt;
}

std::string smallest_fit(const std::vector<Cache>& caches, std::uint64_t bytes) {
    for (const Cache& cache : caches) {
        if (bytes <= cache.size) {
            return fmt::format("L{}", cache.level);
        }
    }
    return caches.empty() ? "" : "RAM";
}

} // namespace memsample
