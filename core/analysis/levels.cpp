#include "analysis/levels.hpp"

#include "analysis/cursor.hpp"

#include <algorithm>

namespace memsample {

Levels tally_levels(const Profile& profile, const Selection& selection, const Job& job) {
    Levels result{fittest_streams(profile, selection, Purpose::time)};
    std::array<Tally, level_code_count> by_level;
    std::array<Tally, 65> by_width;
    Cursor cursor(profile, selection, result.streams, {{Field::site, Field::weight, Field::latency, Field::outcome}},
                  job);
    while (const Batch* batch = cursor.next()) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const std::uint64_t weight = (*batch)[Field::weight][row];
            const std::uint64_t latency = (*batch)[Field::latency][row];
            const std::uint64_t outcome = (*batch)[Field::outcome][row];
            for (Tally* tally : {&by_level[level_code(outcome)], &by_width[std::bit_width(latency)]}) {
                tally->add(profile.tables().sites[(*batch)[Field::site][row]], 0, 0, weight);
                tally->add_outcome(Outcome::unpack(outcome), latency, weight);
            }
        }
    }
    for (std::size_t code = 0; code < by_level.size(); ++code) {
        result.total += by_level[code];
        if (by_level[code].samples > 0) {
            result.levels.push_back({code, by_level[code]});
        }
    }
    std::ranges::stable_sort(result.levels, std::greater(), [](const LevelTally& level) { return level.tally.weight; });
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
