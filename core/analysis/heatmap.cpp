#include "analysis/heatmap.hpp"

#include <cmath>

namespace memsample {

Range selected_time(const Profile& profile, const Selection& selection) {
    const Range asked = selection.time.value_or(Range{});
    const std::uint64_t last = std::min(profile.duration(), UINT64_MAX - 1);
    const std::uint64_t begin = std::min(asked.begin, last);
    return {begin, std::max(std::min(asked.end, last + 1), begin + 1)};
}

Range Heatmap::time_of(std::size_t column) const {
    const auto edge = [this](std::size_t index) {
        const auto length = static_cast<long double>(time.end - time.begin);
        return time.begin + static_cast<std::uint64_t>(std::ceil(length * index / columns));
    };
    return {edge(column), edge(column + 1)};
}

std::size_t Heatmap::column_of(std::uint64_t elapsed) const {
    const double position = ratio(elapsed - std::min(elapsed, time.begin), time.end - time.begin);
    return static_cast<std::size_t>(
        std::min(position * static_cast<double>(columns), static_cast<double>(columns - 1)));
}

Heatmap make_heatmap(const Profile& profile, const Selection& selection, HeatmapSize size, const Job& job) {
    const Tables& tables = profile.tables();
    Heatmap map{.streams = fittest_streams(profile, selection),
                .time = selected_time(profile, selection),
                .columns = size.columns};

    AddressSurvey survey(tables);
    for (Cursor cursor(profile, selection, map.streams, AddressSurvey::wanted, job);
         const Batch* batch = cursor.next();) {
        survey.add(*batch);
    }
    map.axis = AddressAxis(survey.pieces(), size.rows, size.named_bands);
    map.cells.resize(map.axis.rows() * map.columns);
    map.unplaced.resize(map.columns);

    AddressAxis::Locator locator(map.axis);
    for (Cursor cursor(profile, selection, map.streams, {{Field::time, Field::weight}, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t index = 0; index < batch->size; ++index) {
            const std::size_t column = map.column_of(profile.elapsed((*batch)[Field::time][index]));
            const std::uint64_t address = (*batch)[Field::address][index];
            const Id process = tables.regions[(*batch)[Field::region][index]].process;
            if (const auto row =
                    address != 0 ? locator.row_of(process, batch->objects[index], address) : std::nullopt) {
                HeatCell& cell = map.cells[*row * map.columns + column];
                ++cell.samples;
                cell.weight += static_cast<double>((*batch)[Field::weight][index]);
            } else {
                ++map.unplaced[column];
            }
        }
    }
    return map;
}

} // namespace memsample
