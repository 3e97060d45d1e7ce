#include "analysis/reuse_estimate.hpp"

#include "analysis/cursor.hpp"
#include "analysis/phases.hpp"
#include "support/hash.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

struct Touch {
    std::uint64_t group; ///< a phase of one process, which has a cache to itself
    std::uint64_t object;
    std::uint64_t line;
    double weight;
};

/// Lines that are taken to be equally popular.
struct Piece {
    double lines = 1;
    double weight = 0;
    double pairs = 0;       ///< of its samples, if it is wider than a line
    double equal_pairs = 0; ///< those that fell on one line
};

/// Halves a range of lines while it holds at least `enough` of the sorted touches.
void cut_into_pieces(std::span<const Touch> touches, double low, double high, std::size_t enough,
                     std::vector<Piece>& pieces) {
    const auto first = static_cast<double>(touches.front().line);
    const double reach = static_cast<double>(touches.back().line) - first;
    const auto count = static_cast<double>(touches.size());
    // Random points leave about one gap free at either end. If these leave most of the range, it is not in use.
    if (const double gap = ratio(reach, count - 1); touches.size() >= 4 && reach + 2 * gap < (high - low) / 2) {
        low = std::max(low, first - gap);
        high = std::min(high, first + reach + gap + 1);
    }
    const double middle = std::clamp((low + high) / 2, first + 0.5, std::max(first + reach, first + 0.5));
    const auto lower = static_cast<std::size_t>(
        std::ranges::partition_point(touches,
                                     [&](const Touch& touch) { return static_cast<double>(touch.line) < middle; }) -
        touches.begin());
    if (touches.size() >= enough && lower > 0 && lower < touches.size()) {
        cut_into_pieces(touches.first(lower), low, middle, enough, pieces);
        cut_into_pieces(touches.subspan(lower), middle, high, enough, pieces);
        return;
    }
    Piece piece{std::max(high - low, 1.0)};
    piece.pairs = reach > 0 ? count * (count - 1) / 2 : 0;
    for (std::size_t index = 0, run = 0; index < touches.size(); ++index) {
        run = index > 0 && touches[index].line == touches[index - 1].line ? run + 1 : 0;
        piece.equal_pairs += reach > 0 ? static_cast<double>(run) : 0;
        piece.weight += touches[index].weight;
    }
    pieces.push_back(piece);
}

/// One cache's lines, in classes of about equal popularity.
class Popularity {
public:
    void add(double lines, double weight) {
        constexpr double classes_per_doubling = 3;
        if (weight > 0) {
            auto& [class_lines, class_weight] =
                classes_[static_cast<int>(std::floor(classes_per_doubling * std::log2(weight / lines)))];
            class_lines += lines;
            class_weight += weight;
        }
    }

    /// A line stays for a fixed time after its last use: the time in which the cache's worth of lines is touched.
    double missed_weight(double cache_lines) const {
        double low = -140;
        double high = 140;
        double missed = 0;
        for (int step = 0; step < 24; ++step) {
            const double time = std::exp2((low + high) / 2);
            double resident = 0;
            missed = 0;
            for (const auto& [key, members] : classes_) {
                const double absent = std::expm1(-members.second / members.first * time);
                resident -= members.first * absent;
                missed += members.second * (1 + absent);
            }
            (resident < cache_lines ? low : high) = (low + high) / 2;
        }
        return missed;
    }

private:
    std::map<int, std::pair<double, double>> classes_;
};

/// As few misses as the samples allow, the estimate, and as many.
using Models = std::array<Popularity, 3>;

/// Samples that share a line more often than chance show that only part of each piece is in use.
void add_object(const std::vector<Piece>& pieces, const std::vector<Piece>& coarse_pieces, Models& models) {
    constexpr double enough_pairs = 8;
    double seen = 0;
    double by_chance = 0;
    for (const Piece& piece : pieces) {
        seen += piece.equal_pairs;
        by_chance += piece.pairs / piece.lines;
    }
    const double error = 2 * std::sqrt(seen);
    const std::array crowding{by_chance > 0 ? (seen + error + 3) / by_chance : HUGE_VAL,
                              seen >= enough_pairs ? seen / by_chance : 1, ratio(seen - error, by_chance)};
    for (std::size_t model = 0; model < models.size(); ++model) {
        // Chance makes small pieces look unequal, and so the curve too low, which its upper bound must not be.
        for (const Piece& piece : model + 1 < models.size() ? pieces : coarse_pieces) {
            models.at(model).add(std::max(piece.lines / std::max(crowding.at(model), 1.0), 1.0), piece.weight);
        }
    }
}

/// The samples that show only their object. Nothing tells whether they would hit, unless all of it fits.
class ObjectOnlyWeights {
public:
    void add(const DataObject& object, double weight) {
        by_size_[object.size != 0 ? object.size : UINT64_MAX] += weight;
    }

    /// As the other samples were thinned.
    void scale(double kept) {
        for (auto& [size, weight] : by_size_) {
            weight *= kept;
        }
    }

    /// Widens the range of the miss ratio of the other samples, whose weight is `placed`.
    Share widened(Share misses, double placed, std::uint64_t cache_bytes) const {
        double all = placed;
        double may_miss = 0;
        for (const auto& [size, weight] : by_size_) {
            all += weight;
            may_miss += size > cache_bytes ? weight : 0;
        }
        return {misses.value, misses.low * ratio(placed, all),
                std::max(misses.high, ratio(misses.high * placed + may_miss, all))};
    }

private:
    std::map<std::uint64_t, double> by_size_;
};

/// A uniform subsample of bounded size, in order of group, object and line.
std::vector<Touch> gather_touches(const Profile& profile, const Selection& selection, ReuseCurve& curve,
                                  ObjectOnlyWeights& object_only, const Job& job) {
    constexpr std::size_t most_touches = 1 << 19;
    // A preview can't wait for the phases.
    const Phases* const phases = selection.preview_samples == 0 ? &phases_of(profile, job) : nullptr;
    std::vector<Touch> touches;
    std::uint64_t seen = 0;
    for (Cursor cursor(profile, selection, curve.streams, {{Field::time, Field::weight}, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            if ((*batch)[Field::weight][row] == 0) {
                continue;
            }
            const std::uint64_t address = (*batch)[Field::address][row];
            curve.unplaced += address == 0 ? 1 : 0;
            if (address == 0 && batch->objects[row] != 0) {
                object_only.add(profile.objects()[batch->objects[row]],
                                static_cast<double>((*batch)[Field::weight][row]));
            }
            // Reservoir sampling, with a hash for its random numbers.
            const std::uint64_t slot = address == 0             ? UINT64_MAX
                                       : ++seen <= most_touches ? seen - 1
                                                                : scramble(seen) % seen;
            if (slot < most_touches) {
                const std::uint64_t phase =
                    phases != nullptr && !phases->stretches.empty()
                        ? phases->stretches[phases->stretch_at(profile.elapsed((*batch)[Field::time][row]))].phase
                        : 0;
                (slot == touches.size() ? touches.emplace_back() : touches[slot]) = {
                    phase << 32 | profile.tables().regions[(*batch)[Field::region][row]].process, batch->objects[row],
                    address / line_bytes, static_cast<double>((*batch)[Field::weight][row])};
            }
        }
    }
    object_only.scale(seen > 0 ? ratio(touches.size(), seen) : 1);
    std::ranges::sort(touches, {},
                      [](const Touch& touch) { return std::tuple(touch.group, touch.object, touch.line); });
    return touches;
}

std::uint64_t median_size(std::vector<Piece> pieces, double weight) {
    std::ranges::sort(pieces, {}, &Piece::lines);
    const auto median = std::ranges::find_if(
        pieces, [left = weight / 2](const Piece& piece) mutable { return (left -= piece.weight) <= 0; });
    return static_cast<std::uint64_t>(std::min((median != pieces.end() ? median->lines : 1), 0x1p56)) * line_bytes;
}

} // namespace

ReuseCurve estimate_reuse(const Profile& profile, const Selection& selection, const Job& job) {
    constexpr std::size_t fewest_samples = 20;
    ReuseCurve curve{fittest_streams(profile, selection, Purpose::time)};
    curve.streams.ignore_latencies();
    ObjectOnlyWeights object_only;
    const std::vector<Touch> touches = curve.streams.source != Source::faults
                                           ? gather_touches(profile, selection, curve, object_only, job)
                                           : std::vector<Touch>();
    curve.samples = touches.size();
    if (touches.size() < fewest_samples) {
        return curve;
    }
    std::map<std::uint64_t, Models> caches;
    std::vector<Piece> all_pieces;
    WeightSum total;
    for (auto first = touches.begin(); first != touches.end();) {
        const auto last = std::find_if(first, touches.end(), [&](const Touch& touch) {
            return touch.group != first->group || touch.object != first->object;
        });
        const auto cut = [&](std::size_t enough) {
            const auto low = static_cast<double>(first->line);
            const auto high = static_cast<double>(last[-1].line + 1);
            // The object may reach beyond its samples.
            const double margin =
                std::max(ratio(profile.objects()[first->object].size, line_bytes) - (high - low), 0.0) / 2;
            std::vector<Piece> cut_pieces;
            cut_into_pieces({first, last}, low - margin, high + margin, enough, cut_pieces);
            return cut_pieces;
        };
        const std::vector<Piece> pieces = cut(24);
        add_object(pieces, cut(400), caches[first->group]);
        all_pieces.insert(all_pieces.end(), pieces.begin(), pieces.end());
        for (; first != last; ++first) {
            total.add(first->weight);
        }
    }
    curve.resolution = median_size(std::move(all_pieces), total.sum);
    const auto miss_ratio = [&](double missed) {
        return wilson_interval(std::min(ratio(missed, total.sum), 1.0), effective_samples(total));
    };

    const std::uint64_t at_least = curve_sizes(profile.tables(), 0).back();
    for (const std::uint64_t size : curve_sizes(profile.tables(), UINT64_MAX)) {
        job.step(0, 0);
        std::array<double, 3> missed{};
        for (const auto& [group, models] : caches) {
            for (std::size_t model = 0; model < models.size(); ++model) {
                missed.at(model) += models.at(model).missed_weight(ratio(size, line_bytes));
            }
        }
        const double value =
            std::min(miss_ratio(missed[1]).value, curve.points.empty() ? 1 : curve.points.back().miss_ratio.value);
        const Share misses{value, std::min(miss_ratio(missed[0]).low, value),
                           std::max(miss_ratio(missed[2]).high, value)};
        curve.points.push_back({size, object_only.widened(misses, total.sum, size)});
        if (std::has_single_bit(size) && size >= at_least && value < 0.001) {
            break;
        }
    }
    return curve;
}

} // namespace memsample
