#include "represent/behaviours.hpp"

#include <utility>

namespace memsample {

void Behaviours::classify(Slice& slice) {
    constexpr double fewest_samples = 24;
    constexpr std::size_t most_behaviours = 64;
    // A behaviour that went on learning could drift into another.
    constexpr double samples_to_learn = 4000;
    if (slice.native.samples < fewest_samples) {
        slice.behaviour = current_;
        return;
    }
    std::pair<double, std::uint32_t> nearest{2, 0};
    for (std::uint32_t behaviour = 1; behaviour <= count(); ++behaviour) {
        const double loyalty = behaviour == current_ ? 0.8 : 1;
        nearest = std::min(nearest, {loyalty * distance(slice.native, signature(behaviour)), behaviour});
    }
    if (nearest.first > alike && signatures_.size() < most_behaviours) {
        signatures_.emplace_back();
        nearest.second = count();
    }
    if (Signature& known = signatures_[nearest.second - 1]; known.samples < samples_to_learn) {
        known.add(slice.native);
    }
    slice.behaviour = current_ = nearest.second;
}

} // namespace memsample
