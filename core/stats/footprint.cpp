#include "stats/footprint.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace memsample {

namespace {

constexpr double enough_repeats = 12;

} // namespace

void Footprint::Visits::lower_threshold(std::uint64_t lower) {
    if (lower < threshold) {
        threshold = lower;
        boost::unordered::erase_if(by_granule, [lower](const auto& entry) { return scramble(entry.first) > lower; });
    }
}

void Footprint::Visits::add_if_kept(std::uint64_t granule, std::uint64_t times) {
    if (scramble(granule) <= threshold) {
        by_granule[granule] += times;
        while (by_granule.size() > most_granules) {
            lower_threshold(threshold / 2);
        }
    }
}

void Footprint::visit(std::size_t size, std::uint64_t address, std::uint64_t times) {
    for (; size < granules_.size(); ++size) {
        Visits& visits = granules_[size];
        const std::uint64_t granule = address >> granule_bits[size];
        if (visits.has_all()) {
            if (visits.by_granule.size() < Visits::most_granules || visits.by_granule.contains(granule)) {
                visits.by_granule[granule] += times;
                return;
            }
            pass_on(size);
            visits.lower_threshold(UINT64_MAX / 2);
        }
        visits.add_if_kept(granule, times);
    }
}

void Footprint::visit_waiting() {
    std::size_t size = 0;
    // Most addresses are not kept at the finer sizes. Sifting them first spares a branch that can't be foreseen.
    std::vector<std::uint64_t> kept(waiting_.size());
    for (; size < granules_.size() && !granules_[size].has_all(); ++size) {
        std::size_t count = 0;
        for (const std::uint64_t address : waiting_) {
            kept[count] = address >> granule_bits[size];
            count += scramble(kept[count]) <= granules_[size].threshold ? 1 : 0;
        }
        for (const std::uint64_t granule : std::span(kept).first(count)) {
            granules_[size].add_if_kept(granule, 1);
        }
    }
    if (size < granules_.size()) {
        Visits& visits = granules_[size];
        for (const std::uint64_t address : waiting_) {
            const auto known = visits.by_granule.find(address >> granule_bits[size]);
            if (known != visits.by_granule.end() && visits.has_all()) {
                ++known->second;
            } else {
                visit(size, address, 1);
            }
        }
    }
    waiting_.clear();
}

void Footprint::pass_on(std::size_t size) {
    for (const auto& [granule, times] : granules_[size].by_granule) {
        visit(size + 1, granule << granule_bits[size], times);
    }
}

void Footprint::merge(const Footprint& other) {
    widen(other.low_, other.high_);
    for (const std::uint64_t address : other.waiting_) {
        add(address);
    }
    for (std::size_t size = 0; size < granules_.size(); ++size) {
        const Visits& theirs = other.granules_[size];
        if (granules_[size].has_all() && !theirs.has_all()) {
            pass_on(size);
        }
        granules_[size].lower_threshold(theirs.threshold);
        for (const auto& [granule, times] : theirs.by_granule) {
            if (theirs.has_all()) {
                visit(size, granule << granule_bits[size], times);
            } else {
                granules_[size].add_if_kept(granule, times);
            }
        }
    }
}

std::optional<std::uint64_t> Footprint::estimate() const {
    const std::optional<Resolved> resolved = resolve();
    return resolved ? std::optional(resolved->bytes) : std::nullopt;
}

Footprint Footprint::worked_out() const {
    Footprint copy = *this;
    copy.visit_waiting();
    for (std::size_t size = 0; size + 1 < granule_bits.size(); ++size) {
        if (copy.granules_[size].has_all()) {
            copy.pass_on(size);
        }
    }
    return copy;
}

Footprint::Census Footprint::census_at(std::size_t size) const {
    const Visits& visits = granules_[size];
    Census census{.seen = static_cast<double>(visits.by_granule.size()),
                  .kept_fraction = static_cast<double>(visits.threshold) / 0x1p64};
    for (const auto& [granule, count] : visits.by_granule) {
        census.once += count == 1 ? 1 : 0;
        census.twice += count == 2 ? 1 : 0;
        census.repeats += static_cast<double>(count - 1);
    }
    return census;
}

std::optional<Footprint::Resolved> Footprint::resolve() const {
    constexpr double few_strays = 3;
    const Footprint all = worked_out();
    std::optional<Resolved> resolved;
    for (std::size_t size = 0; size < granule_bits.size(); ++size) {
        if (!resolved) {
            resolved = all.resolve_at(size);
            continue;
        }
        // Were the memory used evenly, samples that repeat in small granules would not lie alone in large ones.
        const Census census = all.census_at(size);
        const double lone = census.once + census.twice;
        resolved->has_thin_part =
            resolved->has_thin_part ||
            (lone > few_strays &&
             std::ldexp(lone / census.kept_fraction, static_cast<int>(granule_bits[size])) > ratio(resolved->bytes, 2));
    }
    return resolved;
}

std::uint64_t Footprint::typical_in_lines() const {
    const Census census = worked_out().census_at(0);
    return census.twice >= enough_repeats ? estimate_at(0, census).bytes : 0;
}

std::uint64_t Footprint::least_in_pages() const {
    constexpr std::size_t pages = 1;
    const Census census = worked_out().census_at(pages);
    if (census.seen == 0) {
        return 0;
    }
    // Chao's estimator is a lower bound however uneven the use is. But a sweep gives it no repeats to go by.
    return estimate_at(pages, census.twice >= enough_repeats
                                  ? census
                                  : Census{.seen = census.seen, .kept_fraction = census.kept_fraction})
        .low;
}

std::optional<Footprint::Resolved> Footprint::resolve_at(std::size_t size) const {
    const Census census = census_at(size);
    const auto [seen, once, twice, repeats, kept_fraction] = census;
    // A few hot lines repeat even when the rest is sampled far too thinly to size.
    // Waits favour some lines of a page, such as the first of a stream, so lines count only
    // once nearly all that draw samples have been seen.
    const bool unseen_is_known = size == 0 ? once <= repeats / 50 : twice >= enough_repeats || once <= repeats / 4;
    if (repeats < enough_repeats || !unseen_is_known) {
        return std::nullopt;
    }
    return estimate_at(size, census);
}

Footprint::Resolved Footprint::estimate_at(std::size_t size, const Census& census) const {
    const auto [seen, once, twice, repeats, kept_fraction] = census;
    // Chao's estimator: granules seen once and twice tell how many were not seen at all.
    const double granules = seen + once * (once - 1) / (2 * (twice + 1));
    const auto bytes_in = [&](double count) {
        const double bytes = std::ldexp(std::round(count / census.kept_fraction), static_cast<int>(granule_bits[size]));
        return bytes < static_cast<double>(span()) ? static_cast<std::uint64_t>(bytes) : span();
    };
    // Her interval is log-normal in the unseen part. Counting only some of the granules adds to its variance.
    const double unseen = granules - seen;
    const double odds = once / (twice + 1);
    const double variance = (twice + 1) * odds * odds * (0.5 + odds + odds * odds / 4);
    const double factor = std::exp(1.96 * std::sqrt(std::log1p(ratio(variance, unseen * unseen))));
    const double drawn = 1.96 * std::sqrt((1 - kept_fraction) / seen);
    return Resolved{bytes_in(granules), bytes_in(seen), std::uint64_t{1} << granule_bits[size],
                    bytes_in((seen + unseen / factor) * std::max(1 - drawn, 0.0)),
                    bytes_in((seen + unseen * factor) * (1 + drawn))};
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
