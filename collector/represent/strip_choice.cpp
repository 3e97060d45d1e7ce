#include "represent/strip_choice.hpp"

#include "support/hash.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

constexpr std::size_t code_traits = 16;

/// A strip as a point: its miss ratios, and then its shares of the code, hashed.
struct StripPoint {
    std::size_t index = 0;
    std::uint64_t rows = 0;
    std::array<float, MissCurve{}.ratios.size() + code_traits> traits{};
};

StripPoint point_of(const Strips& strips, std::size_t index) {
    // The shares are drawn, so they are noisy, and an error in them matters less.
    constexpr double weight_of_code = 0.25;
    constexpr unsigned loop_bits = 6;
    const Strip& strip = strips.all()[index];
    StripPoint point{index, strip.rows};
    std::ranges::copy(strip.curve.ratios, point.traits.begin());
    std::uint64_t total = 0;
    std::ranges::for_each(strip.draws, [&](const Strip::Draws& draws) { total += draws.count; });
    for (const Strip::Draws& draws : strip.draws) {
        const std::size_t trait = scramble(strips.spots()[draws.spot].code >> loop_bits) % code_traits;
        point.traits.at(strip.curve.ratios.size() + trait) +=
            static_cast<float>(weight_of_code * ratio(draws.count, total));
    }
    return point;
}

/// Strips that one of them stands for.
class StripGroup {
public:
    explicit StripGroup(std::vector<StripPoint> points) : points_(std::move(points)) {
        std::ranges::for_each(points_, [this](const StripPoint& point) { choice_.rows += point.rows; });
        for (const StripPoint& point : points_) {
            for (std::size_t trait = 0; trait < mean_.size(); ++trait) {
                mean_.at(trait) += ratio(point.rows, choice_.rows) * point.traits.at(trait);
            }
        }
        // The probe's last strip may be too short to stand for others.
        const StripPoint typical = std::ranges::min(points_, {}, [this](const StripPoint& point) {
            return std::pair(point.rows < Strip::full_rows, worst_trait_of(point).first);
        });
        choice_.index = typical.index;
        std::tie(error_, worst_trait_) = worst_trait_of(typical);
    }

    const ChosenStrip& choice() const { return choice_; }
    /// In rows.
    double error() const { return error_ * static_cast<double>(choice_.rows); }

    /// At the mean of the trait in which its choice is furthest off. One half is empty only by rounding.
    std::array<std::vector<StripPoint>, 2> halves() const {
        std::array<std::vector<StripPoint>, 2> sides;
        for (const StripPoint& point : points_) {
            sides.at(point.traits.at(worst_trait_) > mean_.at(worst_trait_) ? 1 : 0).push_back(point);
        }
        return sides;
    }

private:
    std::pair<double, std::size_t> worst_trait_of(const StripPoint& point) const {
        std::pair<double, std::size_t> worst;
        for (std::size_t trait = 0; trait < mean_.size(); ++trait) {
            worst = std::max(worst, {std::abs(point.traits.at(trait) - mean_.at(trait)), trait});
        }
        return worst;
    }

    std::vector<StripPoint> points_;
    std::array<double, StripPoint{}.traits.size()> mean_{};
    ChosenStrip choice_;
    double error_ = 0;
    std::size_t worst_trait_ = 0;
};

} // namespace

std::vector<ChosenStrip> choose_strips(const Strips& strips, const std::vector<std::size_t>& members,
                                       std::size_t most) {
    constexpr double harmless_error = 0.0007;
    if (members.empty()) {
        return {};
    }
    std::vector<StripPoint> points(members.size());
    std::ranges::transform(members, points.begin(), [&](std::size_t index) { return point_of(strips, index); });
    std::vector<StripGroup> groups{StripGroup(std::move(points))};
    const std::uint64_t rows = groups.front().choice().rows;
    while (groups.size() < most) {
        const auto worst = std::ranges::max_element(groups, {}, &StripGroup::error);
        auto [lower, upper] = worst->halves();
        if (ratio(worst->error(), rows) < harmless_error || lower.empty() || upper.empty()) {
            break;
        }
        *worst = StripGroup(std::move(lower));
        groups.emplace_back(std::move(upper));
    }
    std::vector<ChosenStrip> chosen(groups.size());
    std::ranges::transform(groups, chosen.begin(), &StripGroup::choice);
    return chosen;
}

} // namespace memsample
