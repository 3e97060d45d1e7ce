#include "analysis/levels.hpp"

#include "scan/scan.hpp"

#include <algorithm>

namespace memsample {
namespace {

struct LevelCounter {
    const Tables& tables;
    std::array<Tally, level_code_count> by_level;
    std::array<Tally, 65> by_width; ///< by the bits of the latency; 0 for the samples that have none, or no weight

    static Needs needs() { return {{Field::site, Field::weight, Field::latency, Field::outcome}}; }

    void add(const Batch& batch) {
        // A trace has no levels, so only the number of its rows is told.
        if (batch.trace != nullptr) {
            by_level[level_code(0)].samples += batch.size;
            by_width[0].samples += batch.size;
            return;
        }
        for (std::size_t row = 0; row < batch.size; ++row) {
            const Measurement measured = batch.measurement(tables, row);
            const std::size_t width = measured.is_weighed ? std::bit_width(measured.latency) : 0;
            for (Tally* tally : {&by_level[level_code(measured.outcome.pack())], &by_width[width]}) {
                tally->add(tables.sites[batch[Field::site][row]], 0, 0, measured.weight);
                tally->add_measurement(measured);
            }
        }
    }

    void merge(const LevelCounter& other) {
        for (std::size_t code = 0; code < by_level.size(); ++code) {
            by_level[code] += other.by_level[code];
        }
        for (std::size_t width = 0; width < by_width.size(); ++width) {
            by_width[width] += other.by_width[width];
        }
    }
};

} // namespace

Levels tally_levels(const Profile& profile, const Selection& selection, const Job& job) {
    Levels result{fittest_streams(profile, selection, Purpose::levels)};
    const LevelCounter counter = scan_for(profile, selection, result.streams, LevelCounter{profile.tables()}, job);
    const auto& by_level = counter.by_level;
    const auto& by_width = counter.by_width;
    for (std::size_t code = 0; code < by_level.size(); ++code) {
        result.total += by_level[code];
        if (by_level[code].samples > 0) {
            result.levels.push_back({code, by_level[code]});
        }
    }
    std::ranges::stable_sort(result.levels, std::greater(), [](const LevelTally& level) {
        return std::tuple(level.tally.weight, level.tally.load_amount.sum, level.tally.store_amount.sum);
    });
    const std::uint64_t timed_samples = result.total.samples - by_width[0].samples;
    for (std::size_t width = 1; result.timed.samples < timed_samples; ++width) {
        result.timed += by_width.at(width);
        if (result.timed.samples > 0) {
            result.histogram.push_back({std::uint64_t{1} << (width - 1), by_width.at(width)});
        }
    }
    return result;
}

} // namespace memsample
