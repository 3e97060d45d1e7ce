#include "analysis/phases/phase_detector.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace memsample {
namespace {

constexpr double boundary_distance = 0.3;
constexpr double same_phase_distance = 0.2;
constexpr double least_samples = 20;
/// A boundary is the greatest change within this many slices.
constexpr std::size_t neighbourhood = PhaseDetector::reach * 7 / 10;

/// Calls `visit(feature, count in one, count in other)` for each feature of either.
template <class Visit> void for_each_feature(const FeatureCounts& one, const FeatureCounts& other, Visit visit) {
    auto left = one.begin();
    auto right = other.begin();
    while (left != one.end() || right != other.end()) {
        const bool take_left = right == other.end() || (left != one.end() && left->first <= right->first);
        const bool take_right = left == one.end() || (right != other.end() && right->first <= left->first);
        const std::uint32_t feature = take_left ? left->first : right->first;
        visit(feature, take_left ? (left++)->second : 0, take_right ? (right++)->second : 0);
    }
}

FeatureCounts combined(const FeatureCounts& one, const FeatureCounts& other, double sign) {
    FeatureCounts sum;
    for_each_feature(one, other, [&](std::uint32_t feature, double left, double right) {
        if (left + sign * right > 0) {
            sum.emplace_back(feature, left + sign * right);
        }
    });
    return sum;
}

/// The squared difference of two distributions, over the sum of their squares. Counting only pairs
/// of different samples takes the bias out of the squares.
double feature_distance(const FeatureCounts& one, double one_total, const FeatureCounts& other, double other_total) {
    double squares = 0;
    double product = 0;
    for_each_feature(one, other, [&](std::uint32_t, double left, double right) {
        squares +=
            left * (left - 1) / (one_total * (one_total - 1)) + right * (right - 1) / (other_total * (other_total - 1));
        product += left * right / (one_total * other_total);
    });
    return squares > 0 ? std::max(1 - 2 * product / squares, 0.0) : 0;
}

/// The largest stretches found the phases, and the smaller ones join the nearest that is near enough.
void cluster(std::vector<Stretch>& stretches) {
    constexpr std::size_t most_phases = 64;
    std::vector<std::size_t> order(stretches.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t index) { return stretches[index].signature.samples; });
    std::vector<Signature> phases;
    for (const std::size_t index : order) {
        const Signature& signature = stretches[index].signature;
        std::vector<double> distances(phases.size());
        std::ranges::transform(phases, distances.begin(),
                               [&](const Signature& phase) { return distance(phase, signature); });
        auto nearest = static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin());
        const double tolerance = same_phase_distance + 1.5 / std::sqrt(signature.samples);
        if (phases.empty() ||
            (distances[nearest] > tolerance && signature.samples >= least_samples && phases.size() < most_phases)) {
            nearest = phases.size();
            phases.emplace_back();
        }
        phases[nearest].add(signature);
        stretches[index].phase = static_cast<std::uint32_t>(nearest);
    }
}

} // namespace

void Signature::add(const Signature& other, double sign) {
    samples += sign * other.samples;
    code = combined(code, other.code, sign);
    data = combined(data, other.data, sign);
}

double distance(const Signature& one, const Signature& other) {
    if (one.samples < 2 || other.samples < 2) {
        return 0;
    }
    return std::max(feature_distance(one.code, one.samples, other.code, other.samples),
                    feature_distance(one.data, one.samples, other.data, other.samples));
}

void PhaseDetector::add(SignedSlice slice) {
    after_.add(slice.signature);
    unsettled_.push_back({slice});
    recent_.push_back(std::move(slice));
    if (recent_.size() > reach) {
        const Signature& crossing = recent_[recent_.size() - reach - 1].signature;
        after_.add(crossing, -1);
        before_.add(crossing);
    }
    if (recent_.size() > 2 * reach) {
        before_.add(recent_.front().signature, -1);
        recent_.pop_front();
    }
    if (recent_.size() >= reach + neighbourhood && std::min(before_.samples, after_.samples) >= least_samples) {
        unsettled_[unsettled_.size() - reach].change = distance(before_, after_);
    }
    if (unsettled_.size() >= reach + neighbourhood) {
        settle_oldest();
    }
}

void PhaseDetector::settle_oldest() {
    const Candidate oldest = std::move(unsettled_.front());
    unsettled_.pop_front();
    const auto later = unsettled_.begin() + static_cast<std::ptrdiff_t>(std::min(neighbourhood, unsettled_.size()));
    const bool is_boundary =
        oldest.change >= boundary_distance &&
        std::ranges::all_of(settled_changes_, [&](double change) { return change < oldest.change; }) &&
        std::all_of(unsettled_.begin(), later, [&](const Candidate& next) { return next.change <= oldest.change; });
    if (is_boundary || stretches_.empty()) {
        stretches_.push_back({{oldest.slice.start}});
    }
    stretches_.back().end = oldest.slice.end;
    stretches_.back().signature.add(oldest.slice.signature);
    settled_changes_.push_back(oldest.change);
    if (settled_changes_.size() > neighbourhood) {
        settled_changes_.pop_front();
    }
}

std::vector<Stretch> PhaseDetector::stretches() const {
    PhaseDetector ended = *this;
    while (!ended.unsettled_.empty()) {
        ended.settle_oldest();
    }
    cluster(ended.stretches_);
    std::vector<Stretch> joined;
    std::map<std::uint32_t, std::uint32_t> numbers;
    for (Stretch& stretch : ended.stretches_) {
        stretch.phase =
            numbers.try_emplace(stretch.phase, static_cast<std::uint32_t>(numbers.size() + 1)).first->second;
        if (!joined.empty() && joined.back().phase == stretch.phase) {
            joined.back().end = stretch.end;
            joined.back().signature.add(stretch.signature);
        } else {
            joined.push_back(std::move(stretch));
        }
    }
    return joined;
}

} // namespace memsample
