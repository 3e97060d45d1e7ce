#include "locality/distance_bag.hpp"

#include "support/hash.hpp"

namespace memsample {

DistanceBag::DistanceBag(const DistanceHistogram& histogram, std::uint64_t seed)
    : bins_(histogram.first_touches(), DistanceHistogram::last_bin), state_(scramble(seed)) {
    for (std::size_t bin = 0; bin < histogram.counts().size(); ++bin) {
        bins_.insert(bins_.end(), histogram.counts()[bin], static_cast<std::uint8_t>(bin));
    }
}

std::uint64_t DistanceBag::draw() {
    if (bins_.empty()) {
        return Distance::infinite;
    }
    std::swap(bins_[scramble(++state_) % bins_.size()], bins_.back());
    const std::size_t bin = bins_.back();
    bins_.pop_back();
    if (bin == DistanceHistogram::last_bin) {
        return Distance::infinite;
    }
    const std::uint64_t first = DistanceHistogram::first_in(bin);
    return first + scramble(++state_) % (DistanceHistogram::first_in(bin + 1) - first);
}

} // namespace memsample
