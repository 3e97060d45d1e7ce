#include "analysis/misses.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t steps_for_a_pattern = 16;

} // namespace

MissTally& MissTally::operator+=(const MissTally& other) {
    samples += other.samples;
    accesses += other.accesses;
    squared_weight += other.squared_weight;
    for (const auto sums : {&MissTally::certain, &MissTally::expected, &MissTally::possible}) {
        std::ranges::transform(this->*sums, other.*sums, (this->*sums).begin(), std::plus());
    }
    return *this;
}

MissModel::MissModel(const Profile& profile, Source source, std::uint64_t cache_bytes, const Job& job)
    : caches_(cache_bytes != 0 ? std::vector{Cache{.size = cache_bytes}} : profile.tables().caches),
      censoring_(source == Source::bursts ? &censoring_of(profile, job) : nullptr) {
    caches_.resize(std::min(caches_.size(), max_modelled_caches));
    std::ranges::stable_sort(caches_, {}, &Cache::size);
    std::ranges::transform(caches_, lines_.begin(),
                           [](const Cache& cache) { return std::min(cache.size / line_bytes, Distance::infinite); });
}

void MissModel::add_misses(MissTally& tally, Id site, Distance distance, double weight) const {
    for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
        if (distance.lines >= lines_[cache]) {
            tally.certain[cache] += weight;
        } else if (distance.is_censored && censoring_ != nullptr) {
            const std::size_t from = distance_bin(distance.lines);
            const std::size_t to = distance_bin(lines_[cache]);
            tally.expected[cache] += weight * censoring_->chance_of_reaching(site, from, to);
            tally.possible[cache] +=
                weight * censoring_->chance_of_reaching(site, from, std::min(to, censoring_->reach()));
        }
    }
}

Share MissModel::miss_ratio(const MissTally& tally, std::size_t cache) const {
    const auto share = [&](double weight) { return std::min(ratio(weight, tally.accesses), 1.0); };
    const double value = share(tally.misses(cache));
    if (censoring_ == nullptr) {
        return {value, value, value};
    }
    const double samples = ratio(tally.accesses * tally.accesses, tally.squared_weight);
    const bool was_seen = distance_bin(lines_.at(cache)) <= censoring_->reach();
    return {value, wilson_interval(was_seen ? value : share(tally.certain.at(cache)), samples).low,
            std::max(value, wilson_interval(share(tally.certain.at(cache) + tally.possible.at(cache)), samples).high)};
}

std::optional<std::int64_t> stride_of(const Pattern& pattern) {
    // The rest are the jumps from the end of one inner loop to the start of the next.
    constexpr double regular_share = 0.6;
    return pattern.steps >= steps_for_a_pattern && ratio(pattern.matches, pattern.steps) >= regular_share
               ? std::optional(pattern.stride)
               : std::nullopt;
}

std::string pattern_text(const Pattern& pattern) {
    if (const auto stride = stride_of(pattern)) {
        return *stride == 0 ? "constant" : fmt::format("stride {}", *stride);
    }
    return pattern.steps >= steps_for_a_pattern ? "irregular" : "";
}

} // namespace memsample
