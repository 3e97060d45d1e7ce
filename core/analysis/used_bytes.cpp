#include "analysis/used_bytes.hpp"

#include <algorithm>

namespace memsample {

void UsedBytes::add(Source source, std::uint64_t site, std::uint64_t address) {
    // This many size an instruction's data, and more would only slow a report down.
    constexpr std::uint64_t most_of_a_site = 1 << 15;
    ++samples_;
    if (source == Source::faults) {
        all_.add_page(address);
        return;
    }
    all_.add(address);
    // Bursts and traces have enough addresses without this.
    if (is_exact(source)) {
        return;
    }
    if (OfSite& own = by_site_[site]; ++own.with_address <= most_of_a_site) {
        own.footprint.add(address);
    }
}

void UsedBytes::add_object_only(std::uint64_t site) {
    ++samples_;
    ++by_site_[site].without;
}

std::uint64_t UsedBytes::blind_samples() const {
    std::uint64_t blind = 0;
    for (const auto& [site, own] : by_site_) {
        blind += own.without > own.with_address ? own.without : 0;
    }
    return blind;
}

std::optional<Footprint::Resolved> UsedBytes::resolve(std::uint64_t object_bytes) const {
    constexpr std::uint64_t busy_one_in = 4;
    const std::optional<Footprint::Resolved> pooled = all_.resolve();
    if (!pooled) {
        return std::nullopt;
    }
    Footprint::Resolved largest = *pooled;
    for (const auto& [site, own] : by_site_) {
        const auto alone = own.with_address * busy_one_in >= samples_ ? own.footprint.resolve() : std::nullopt;
        // Only a part that is surely larger than the whole refutes it.
        if (alone && alone->low > pooled->high && alone->bytes > largest.bytes) {
            largest = *alone;
        }
    }
    if (!are_too_many(blind_samples(), samples_)) {
        return largest;
    }
    // Where the addresses already cover most of the object, the other samples can add little.
    largest.high = std::max(largest.high, object_bytes);
    return object_bytes != 0 && largest.bytes >= object_bytes - object_bytes / 4 ? std::optional(largest)
                                                                                 : std::nullopt;
}

std::optional<std::uint64_t> UsedBytes::estimate(std::uint64_t object_bytes) const {
    const std::optional<Footprint::Resolved> resolved = resolve(object_bytes);
    return resolved ? std::optional(resolved->bytes) : std::nullopt;
}

} // namespace memsample
