#include "analysis/footprint.hpp"

#include <cmath>

namespace memsample {

void Footprint::Visits::count(std::uint64_t hash) {
    constexpr std::size_t max_granules = 2048;
    constexpr std::uint64_t enough_visits = 64;
    // Coarse granules repeat all the time, and by now more visits tell nothing new.
    if (hash == last_hash && last_count >= enough_visits) {
        return;
    }
    last_hash = hash;
    last_count = ++counts[hash];
    if (counts.size() > max_granules) {
        threshold /= 2;
        std::erase_if(counts, [this](const auto& entry) { return entry.first > threshold; });
    }
}

std::optional<std::uint64_t> Footprint::estimate() const {
    constexpr double enough_repeats = 12;
    for (std::size_t index = 0; index < granule_bits.size(); ++index) {
        const Visits& visits = granules_[index];
        double once = 0;
        double twice = 0;
        double repeats = 0;
        for (const auto& [hash, count] : visits.counts) {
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
        const double granules = static_cast<double>(visits.counts.size()) + once * (once - 1) / (2 * (twice + 1));
        const double kept_fraction = static_cast<double>(visits.threshold) / 0x1p64;
        const double bytes = std::ldexp(std::round(granules / kept_fraction), static_cast<int>(granule_bits[index]));
        return bytes < static_cast<double>(span()) ? static_cast<std::uint64_t>(bytes) : span();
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
