#include "stats/stopping_rule.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

constexpr std::size_t pairs_at_first_look = 4;

} // namespace

double StoppingRule::chance_at(std::size_t pairs) const {
    constexpr double for_all_looks = 0.05;
    constexpr double for_early_looks = 0.015;
    const std::size_t early_looks = most_pairs_ - std::min(most_pairs_, pairs_at_first_look);
    if (pairs < most_pairs_) {
        return for_early_looks / static_cast<double>(std::max<std::size_t>(early_looks, 1));
    }
    return early_looks > 0 ? for_all_looks - for_early_looks : for_all_looks;
}

MeanRatio StoppingRule::interval(std::span<const double> ratios) const {
    // Any change moves data and code about, which alone can make every run this much faster or slower. More pairs don't
    // average that out.
    constexpr double layout_luck = 1.01;
    const MeanRatio ratio = mean_ratio(ratios, chance_at(ratios.size()));
    return ratio.low && ratio.high ? MeanRatio{ratio.value, *ratio.low / layout_luck, *ratio.high * layout_luck}
                                   : ratio;
}

bool StoppingRule::has_decided(std::span<const double> ratios) const {
    constexpr double least_that_matters = 1.05;
    if (ratios.size() >= most_pairs_ || ratios.size() < pairs_at_first_look) {
        return ratios.size() >= most_pairs_;
    }
    const MeanRatio ratio = interval(ratios);
    const double difference = std::abs(std::log(ratio.value));
    const double reach = std::log(ratio.high.value_or(HUGE_VAL) / ratio.value);
    // An interval that only just leaves out 1 would say little of how large the gain is.
    return reach <= difference / 2 || difference + reach <= std::log(least_that_matters);
}

bool is_significant(const MeanRatio& ratio) {
    return ratio.low.value_or(1) > 1 || ratio.high.value_or(1) < 1;
}

} // namespace memsample
