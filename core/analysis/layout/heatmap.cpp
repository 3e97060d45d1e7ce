#include "analysis/layout/heatmap.hpp"

#include "analysis/phases/phases.hpp"
#include "scan/chunk_choice.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

std::uint64_t time_within(const TimeAxis::Section& section, double place) {
    const long double fraction = std::clamp((place - section.from) / (section.to - section.from), 0.0, 1.0);
    return section.time.begin +
           static_cast<std::uint64_t>(std::ceil(fraction * (section.time.end - section.time.begin)));
}

/// A few samples a cell make a picture; one in ten makes dust.
HeatmapShape fitted_to(HeatmapShape shape, const std::vector<Band>& parts, std::size_t most_columns) {
    double samples = 0;
    for (const Band& part : parts) {
        samples += static_cast<double>(part.samples);
    }
    const double scale = std::min(std::sqrt(samples / 4 / static_cast<double>(shape.columns * shape.rows)), 1.0);
    const auto scaled = [&](std::size_t count, std::size_t least) {
        return std::min(std::max(static_cast<std::size_t>(scale * static_cast<double>(count)), least), count);
    };
    shape.columns = std::min(scaled(shape.columns, 48), most_columns);
    shape.rows = scaled(shape.rows, 2 * shape.named_bands + 8);
    return shape;
}

/// With more, some would fall between two bursts.
std::size_t columns_filled_by_bursts(const Profile& profile, const Selection& selection) {
    const Range time = selected_time(profile, selection);
    const auto bursts = std::ranges::count_if(
        profile.tables().bursts, [&](const Burst& burst) { return time.contains(profile.elapsed(burst.start)); });
    return std::max<std::size_t>(static_cast<std::size_t>(bursts) / 2, 8);
}

constexpr Draw preview_draw{.slices = 32, .rows = 1'000'000};

/// Fills the cells of a heatmap whose axes are settled.
class HeatCounter {
public:
    HeatCounter(const Profile& profile, const Heatmap& map, std::optional<Draw> draw)
        : cells(map.axis.rows() * map.columns), profile_(profile), map_(map), draw_(draw) {}

    Needs needs() const { return {.fields = {Field::time, Field::weight}, .objects = true, .draw = draw_}; }

    bool takes_folded(TimeSpan times) const {
        std::size_t first_section = 0;
        std::size_t last_section = 0;
        const std::size_t column = map_.column_of(profile_.elapsed(times.first), first_section);
        return column == map_.column_of(profile_.elapsed(times.last), last_section) && first_section == last_section;
    }

    void add(const Batch& batch) {
        const auto section_and_column = [this](std::uint64_t time) {
            const std::size_t column = map_.column_of(profile_.elapsed(time), section_);
            return std::pair(section_, column);
        };
        batch.for_each_time_group(section_and_column, [&](auto group, std::size_t first_row, std::size_t end_row) {
            for (std::size_t row = first_row; row < end_row; ++row) {
                add_to_column(group.second, batch, row);
            }
        });
    }

    void merge(const HeatCounter& other) {
        unplaced += other.unplaced;
        for (std::size_t index = 0; index < cells.size(); ++index) {
            cells[index].samples += other.cells[index].samples;
            cells[index].weight += other.cells[index].weight;
        }
    }

    std::vector<HeatCell> cells;
    std::uint64_t unplaced = 0;

private:
    void add_to_column(std::size_t column, const Batch& batch, std::size_t row) {
        const std::uint64_t address = batch[Field::address][row];
        const Id process = profile_.tables().regions[batch[Field::region][row]].process;
        const std::size_t map_row =
            address != 0 ? map_.axis.row_of(process, batch.objects[row], address) : AddressAxis::no_row;
        if (map_row == AddressAxis::no_row) {
            unplaced += batch.repeats[row];
            return;
        }
        HeatCell& cell = cells[map_row * map_.columns + column];
        cell.samples += batch.repeats[row];
        cell.weight += static_cast<double>(batch[Field::weight][row] * batch.repeats[row]) * batch.stands_for;
    }

    const Profile& profile_;
    const Heatmap& map_;
    std::optional<Draw> draw_;
    std::size_t section_ = 0;
};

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

std::pair<double, double> Heatmap::weight_range() const {
    double lightest = HUGE_VAL;
    double heaviest = 1;
    for (const HeatCell& cell : cells) {
        lightest = cell.weight > 0 ? std::min(lightest, cell.weight) : lightest;
        heaviest = std::max(heaviest, cell.weight);
    }
    return {std::min(lightest, heaviest), heaviest};
}

bool is_worth_a_preview(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job) {
    // A draw is by slices of the selected time, which are the columns only on a plain axis.
    return !shape.phases_side_by_side && !selection.phase &&
           is_worth_a_draw(profile, selection, fittest_streams(profile, selection, Purpose::picture), preview_draw,
                           job);
}

Heatmap make_heatmap(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job) {
    constexpr double for_the_axis = 0.45;
    const std::optional<Draw> draw = shape.is_preview ? std::optional(preview_draw) : std::nullopt;
    Heatmap map{.streams = fittest_streams(profile, selection, Purpose::picture),
                .time = TimeAxis(profile, selection, shape.phases_side_by_side, job.quiet()),
                .is_preview = shape.is_preview};
    const AddressSurvey survey(profile.tables(), map.streams.weighing, draw);
    const std::vector<Band> parts =
        scan_for(profile, selection, map.streams, survey, job.part(0, for_the_axis)).parts();
    std::size_t most_columns = shape.columns;
    if (map.streams.traits.is_censored) {
        most_columns = std::min(most_columns, columns_filled_by_bursts(profile, selection));
    }
    shape = shape.fits_samples ? fitted_to(shape, parts, most_columns) : shape;
    map.axis = AddressAxis(parts, shape.rows, shape.named_bands);
    map.columns = draw ? draw->slices : shape.columns;
    if (const std::size_t blocks = std::ranges::max_element(map.time.sections(), {}, &TimeAxis::Section::phase)->phase;
        blocks > 0 && !selection.phase) {
        map.columns = std::max(map.columns / blocks, std::size_t{1}) * blocks;
    }
    HeatCounter counter =
        scan_for(profile, selection, map.streams, HeatCounter(profile, map, draw), job.part(for_the_axis, 1));
    map.cells = std::move(counter.cells);
    map.unplaced = counter.unplaced;
    return map;
}

std::vector<double> sample_density(const Profile& profile, std::size_t slices, const Job& job) {
    constexpr std::uint64_t quick_to_read = 8'000'000;
    std::vector<double> density(slices);
    const auto place_of = [&](std::uint64_t time) {
        return std::min(ratio(profile.elapsed(time), profile.duration()), 1 - 1e-9) * static_cast<double>(slices);
    };
    const StreamChoice streams = fittest_streams(profile, {}, Purpose::time);
    if (stored_samples(profile, streams) <= quick_to_read) {
        for_each_batch(profile, {}, streams, {{Field::time}}, job, [&](const Batch& batch) {
            for (const std::uint64_t time : batch[Field::time]) {
                ++density[static_cast<std::size_t>(place_of(time))];
            }
        });
        return density;
    }
    for (const ChunkEntry& chunk : profile.session().sample_chunks()) {
        const double from = place_of(chunk.first_time);
        const double to = std::max(place_of(chunk.last_time), from + 1e-9);
        for (auto slice = static_cast<std::size_t>(from); static_cast<double>(slice) < to && slice < slices; ++slice) {
            density[slice] +=
                chunk.rows *
                (std::min(to, static_cast<double>(slice + 1)) - std::max(from, static_cast<double>(slice))) /
                (to - from);
        }
    }
    return density;
}

} // namespace memsample
