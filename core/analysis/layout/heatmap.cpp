#include "analysis/layout/heatmap.hpp"

#include "analysis/phases/phases.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

std::uint64_t time_within(const TimeAxis::Section& section, double place) {
    const long double fraction = std::clamp((place - section.from) / (section.to - section.from), 0.0, 1.0);
    return section.time.begin +
           static_cast<std::uint64_t>(std::ceil(fraction * (section.time.end - section.time.begin)));
}

} // namespace

TimeAxis::TimeAxis(const Profile& profile, const Selection& selection, bool phases_side_by_side, const Job& job) {
    const Range time = selected_time(profile, selection);
    std::map<std::uint32_t, double> lengths;
    if (phases_side_by_side || selection.phase) {
        for (const Phases::Stretch& stretch : phases_of(profile, job).stretches) {
            const Range part{std::max(stretch.time.begin, time.begin), std::min(stretch.time.end, time.end)};
            if (part.begin < part.end && selection.phase.value_or(stretch.phase) == stretch.phase) {
                const double from = lengths[stretch.phase];
                sections_.push_back(
                    {part, from, lengths[stretch.phase] += static_cast<double>(part.end - part.begin), stretch.phase});
            }
        }
    }
    if (sections_.empty() || !phases_side_by_side) {
        sections_ = {{sections_.empty() ? time : span()}};
        return;
    }
    for (Section& section : sections_) {
        const auto block = static_cast<double>(std::distance(lengths.begin(), lengths.find(section.phase)));
        section.from = (block + section.from / lengths[section.phase]) / static_cast<double>(lengths.size());
        section.to = (block + section.to / lengths[section.phase]) / static_cast<double>(lengths.size());
    }
}

double TimeAxis::place_of(std::uint64_t elapsed, std::size_t& hint) const {
    if (!sections_[hint].time.contains(elapsed)) {
        const auto after =
            std::ranges::upper_bound(sections_, elapsed, {}, [](const Section& section) { return section.time.begin; });
        hint = static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - sections_.begin() - 1, 0));
    }
    const Section& section = sections_[hint];
    return section.from + (section.to - section.from) * std::min(ratio(elapsed - std::min(elapsed, section.time.begin),
                                                                       section.time.end - section.time.begin),
                                                                 1.0);
}

const TimeAxis::Section& TimeAxis::section_at(double place) const {
    return *std::ranges::min_element(
        sections_, {}, [&](const Section& section) { return std::max(section.from - place, place - section.to); });
}

std::uint64_t TimeAxis::time_at(double place) const {
    return time_within(section_at(place), place);
}

Range Heatmap::time_of(std::size_t column) const {
    const TimeAxis::Section& section =
        time.section_at((static_cast<double>(column) + 0.5) / static_cast<double>(columns));
    return {time_within(section, ratio(column, columns)), time_within(section, ratio(column + 1, columns))};
}

std::size_t Heatmap::column_of(std::uint64_t elapsed, std::size_t& hint) const {
    return std::min(static_cast<std::size_t>(time.place_of(elapsed, hint) * static_cast<double>(columns)), columns - 1);
}

bool Heatmap::is_one_column(std::uint64_t first_elapsed, std::uint64_t last_elapsed) const {
    std::size_t first_section = 0;
    std::size_t last_section = 0;
    const std::size_t column = column_of(first_elapsed, first_section);
    return column == column_of(last_elapsed, last_section) && first_section == last_section;
}

std::pair<double, double> Heatmap::weight_range() const {
    double lightest = HUGE_VAL;
    double heaviest = 1;
    for (const HeatCell& cell : cells) {
        lightest = cell.weight > 0 ? std::min(lightest, cell.weight) : lightest;
        heaviest = std::max(heaviest, cell.weight);
    }
    return {std::min(lightest, heaviest), heaviest};
}

} // namespace memsample
