#include "represent/strips.hpp"

#include "support/hash.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// The largest of a curve's caches that an access at this distance misses.
std::size_t curve_bin(std::uint64_t lines) {
    constexpr std::size_t log_bins_in_one = 8;
    return std::min((log_bin(lines) - log_bin(MissCurve::fewest_lines)) / log_bins_in_one,
                    MissCurve{}.ratios.size() - 1);
}

} // namespace

void MissCurve::add(const MissCurve& other, double weight) {
    for (std::size_t bin = 0; bin < ratios.size(); ++bin) {
        ratios[bin] += static_cast<float>(weight) * other.ratios[bin];
    }
}

double MissCurve::distance_to(const MissCurve& other, std::uint64_t most_lines) const {
    float largest = 0;
    for (std::size_t bin = 0; bin <= curve_bin(std::max(most_lines, fewest_lines)); ++bin) {
        largest = std::max(largest, std::abs(ratios[bin] - other.ratios[bin]));
    }
    return largest;
}

double MissCurve::at(std::uint64_t bytes) const {
    return ratios[curve_bin(bytes / line_bytes)];
}

std::size_t Strips::SpotHash::operator()(const Spot& spot) const {
    return scramble(spot.code) + spot.granule;
}

void Strips::add(const SurveyedRows& rows) {
    for (std::size_t begin = 0; begin < rows.distances.size();) {
        if (strips_.empty() || strips_.back().rows == Strip::full_rows) {
            strips_.emplace_back();
            counts_ = {};
        }
        const std::size_t end = std::min(begin + Strip::full_rows - strips_.back().rows, rows.distances.size());
        count_distances(rows, begin, end);
        draw_spots(rows, begin, end);
        strips_.back().rows += end - begin;
        sum_up_last();
        begin = end;
    }
}

void Strips::count_distances(const SurveyedRows& rows, std::size_t begin, std::size_t end) {
    std::uint64_t last_granule = UINT64_MAX;
    for (std::size_t row = begin; row < end; ++row) {
        const std::uint32_t distance = rows.distances[row];
        if (distance < MissCurve::fewest_lines) {
            continue;
        }
        ++counts_.by_bin[curve_bin(distance)];
        if (distance != DistanceCounter::first_touch) {
            ++counts_.far_rows;
            counts_.far_distances += distance;
            continue;
        }
        ++strips_.back().unseen;
        const std::uint64_t granule = rows.accesses.addresses[row] / granule_bytes;
        if (std::exchange(last_granule, granule) != granule) {
            granules_.insert(granule);
        }
    }
}

void Strips::draw_spots(const SurveyedRows& rows, std::size_t begin, std::size_t end) {
    // Even steps could always meet the same instructions of a loop.
    constexpr std::uint64_t longest_step = 127;
    std::size_t row = begin + rows_to_draw_;
    for (; row < end; row += 1 + scramble(++drawn_) % longest_step) {
        const Spot spot{rows.codes[rows.accesses.numbers[row]], rows.accesses.addresses[row] / granule_bytes};
        const auto [known, is_new] = spot_numbers_.try_emplace(spot, spots_.size());
        if (is_new) {
            spots_.push_back(spot);
        }
        ++counts_.draws[known->second];
    }
    rows_to_draw_ = row - end;
}

void Strips::sum_up_last() {
    Strip& strip = strips_.back();
    std::uint64_t misses = 0;
    for (std::size_t bin = counts_.by_bin.size(); bin-- > 0;) {
        misses += counts_.by_bin[bin];
        strip.curve.ratios[bin] = static_cast<float>(ratio(misses, strip.rows));
    }
    strip.reach = ratio(counts_.far_distances, counts_.far_rows);
    strip.draws.clear();
    strip.draws.reserve(counts_.draws.size());
    for (const auto& [spot, count] : counts_.draws) {
        strip.draws.push_back({spot, count});
    }
}

std::uint64_t Strips::warm_up_rows() const {
    std::uint64_t unseen = 0;
    for (const Strip& strip : strips_) {
        unseen += strip.unseen;
    }
    std::uint64_t rows = 0;
    for (std::uint64_t met = 0; const Strip& strip : strips_) {
        rows += 20 * met < 19 * unseen ? strip.rows : 0;
        met += strip.unseen;
    }
    return rows;
}

double Strips::unseen_share_from(std::uint64_t row) const {
    std::uint64_t unseen = 0;
    std::uint64_t rows = 0;
    for (std::size_t index = row / Strip::full_rows; index < strips_.size(); ++index) {
        unseen += strips_[index].unseen;
        rows += strips_[index].rows;
    }
    return ratio(unseen, rows);
}

MissCurve Strips::curve_of(std::uint64_t begin, std::uint64_t end) const {
    MissCurve curve;
    for (std::uint64_t row = begin; row < end;) {
        const std::size_t index = row / Strip::full_rows;
        const std::uint64_t next = std::min((index + 1) * Strip::full_rows, end);
        curve.add(strips_[index].curve, ratio(next - row, end - begin));
        row = next;
    }
    return curve;
}

} // namespace memsample
