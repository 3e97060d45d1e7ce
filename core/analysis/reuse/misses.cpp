#include "analysis/reuse/misses.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t steps_for_a_pattern = 16;

} // namespace

MissTally& MissTally::operator+=(const MissTally& other) {
    samples += other.samples;
    accesses += other.accesses;
    oldest += other.oldest;
    squared_weight += other.squared_weight;
    for (const auto sums : {&MissTally::certain, &MissTally::expected}) {
        std::ranges::transform(this->*sums, other.*sums, (this->*sums).begin(), std::plus());
    }
    return *this;
}

MissModel::MissModel(const Profile& profile, const StreamChoice& streams, std::uint64_t cache_bytes, const Job& job)
    : streams_(streams), caches_(cache_bytes != 0 ? std::vector{Cache{.size = cache_bytes}} : profile.tables().caches) {
    caches_.resize(std::min(caches_.size(), max_modelled_caches));
    std::ranges::stable_sort(caches_, {}, &Cache::size);
    std::ranges::transform(caches_, lines_.begin(), [](const Cache& cache) { return cache.size / line_bytes; });
    if (!streams.traits.is_censored) {
        return;
    }
    if (cache_bytes != 0) {
        own_censoring_ = std::make_unique<Censoring>(profile, std::vector{lines_.front()}, job);
    }
    censoring_ = own_censoring_ ? own_censoring_.get() : &censoring_of(profile, job);
    for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
        size_index_.at(cache) = static_cast<std::size_t>(std::ranges::find(censoring_->sizes(), lines_.at(cache)) -
                                                         censoring_->sizes().begin());
    }
}

void MissModel::add_misses(MissTally& tally, Id site, Distance distance, std::uint64_t age, double weight) const {
    const auto* const chances =
        distance.is_censored && censoring_ != nullptr ? &censoring_->chances(site, log_bin(age)) : nullptr;
    tally.oldest += chances != nullptr ? weight * chances->back() : 0;
    tally.oldest += distance.lines == Distance::infinite ? weight : 0;
    for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
        if (distance.lines >= std::min(lines_[cache], Distance::infinite)) {
            tally.certain[cache] += weight;
        } else if (chances != nullptr) {
            tally.expected[cache] += weight * (*chances)[size_index_[cache]];
        }
    }
}

Share MissModel::miss_ratio(const MissTally& tally, std::size_t cache) const {
    const double value = std::min(ratio(tally.misses(cache), tally.accesses), 1.0);
    if (streams_.traits.is_windowed) {
        const double surely = std::max(value - ratio(tally.oldest, tally.accesses), 0.0);
        return {value, streams_.window_error.range_of(surely).low, streams_.window_error.range_of(value).high};
    }
    if (censoring_ == nullptr) {
        return {value, value, value};
    }
    const Share drawn = wilson_interval(value, ratio(tally.accesses * tally.accesses, tally.squared_weight));
    const double oldest = ratio(tally.oldest, tally.accesses);
    const double below = std::min(oldest * censoring_->room_below(size_index_.at(cache)),
                                  ratio(tally.expected.at(cache), tally.accesses));
    return {value, std::max(drawn.low - below, 0.0),
            std::min(drawn.high + oldest * censoring_->room_above(size_index_.at(cache)), 1.0)};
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
