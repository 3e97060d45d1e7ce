#include "analysis/layout/heatmap_maker.hpp"

#include "analysis/layout/dot_collector.hpp"
#include "scan/chunk_choice.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// A few samples a cell make a picture; one in ten makes dust.
HeatmapShape fitted_to(HeatmapShape shape, const std::vector<Band>& parts) {
    double samples = 0;
    for (const Band& part : parts) {
        samples += static_cast<double>(part.samples);
    }
    const double scale = std::min(std::sqrt(samples / 4 / static_cast<double>(shape.columns * shape.rows)), 1.0);
    const auto scaled = [&](std::size_t count, std::size_t least) {
        return std::min(std::max(static_cast<std::size_t>(scale * static_cast<double>(count)), least), count);
    };
    shape.columns = scaled(shape.columns, 48);
    // Minor objects give their room to those that matter.
    constexpr double least_of_heaviest = 0.03;
    constexpr std::ptrdiff_t always_named = 3;
    const double heaviest = parts.empty() ? 0 : std::ranges::max(parts, {}, &Band::weight).weight;
    const auto major =
        std::ranges::count_if(parts, [&](const Band& part) { return part.weight >= least_of_heaviest * heaviest; });
    shape.named_bands = std::min(shape.named_bands, static_cast<std::size_t>(std::max(major, always_named)));
    shape.rows = scaled(shape.rows, 2 * shape.named_bands + 24);
    return shape;
}

/// A burst is over in a moment, so bursts alone would show a sweep as a few spots.
StreamChoice streams_for(const Profile& profile, const Selection& selection, const HeatmapShape& shape) {
    StreamChoice densest = fittest_streams(profile, selection, Purpose::picture);
    return shape.fits_samples && densest.traits.is_censored ? fittest_streams(profile, selection, Purpose::waits)
                                                            : densest;
}

/// The bands that have at most one sample for every few cells of their part of the picture.
std::vector<char> sparse_bands(const AddressAxis& axis, const HeatmapShape& shape) {
    constexpr std::size_t cells_for_a_dot = 3;
    // More would take too long to draw.
    constexpr std::size_t most_dots = 20'000;
    constexpr double always_sparse = 500;
    const auto dots = static_cast<double>(std::min(shape.rows * shape.columns / cells_for_a_dot, most_dots));
    std::vector<char> are_sparse;
    for (const Band& band : axis.bands()) {
        const double room = std::max(ratio(band.rows, axis.rows()) * dots, always_sparse);
        are_sparse.push_back(static_cast<double>(band.samples) <= room ? 1 : 0);
    }
    return are_sparse;
}

constexpr Draw preview_draw{.slices = 32, .rows = 1'000'000};

/// Fills the cells of a heatmap whose axes are settled.
class HeatCounter {
public:
    HeatCounter(const Profile& profile, const Heatmap& map, std::optional<Draw> draw)
        : cells(map.axis.rows() * map.columns), profile_(profile), map_(map), draw_(draw) {}

    Needs needs() const { return {.fields = {Field::time, Field::weight}, .objects = true, .draw = draw_}; }

    bool takes_folded(TimeSpan times) const {
        return map_.is_one_column(profile_.elapsed(times.first), profile_.elapsed(times.last));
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

bool is_worth_a_preview(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job) {
    // A draw is by slices of the selected time, which are the columns only on a plain axis.
    return !shape.phases_side_by_side && !selection.phase &&
           is_worth_a_draw(profile, selection, streams_for(profile, selection, shape), preview_draw, job);
}

Heatmap make_heatmap(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job) {
    constexpr double for_the_axis = 0.45;
    constexpr double part_of_bursts = 0.1;
    const std::optional<Draw> draw = shape.is_preview ? std::optional(preview_draw) : std::nullopt;
    Heatmap map{.streams = streams_for(profile, selection, shape),
                .time = TimeAxis(profile, selection, shape.phases_side_by_side, job.quiet()),
                .is_preview = shape.is_preview};
    const StreamChoice bursts = fittest_streams(profile, selection, Purpose::picture);
    map.has_burst_dots = bursts.traits.is_censored && !map.streams.traits.is_censored && !draw;

    Scan for_axis(profile);
    AddressSurvey& survey =
        for_axis.add(selection, map.streams, AddressSurvey(profile.tables(), map.streams.weighing, draw));
    const AddressSurvey* const of_bursts =
        map.has_burst_dots ? &for_axis.add(selection, bursts, AddressSurvey(profile.tables(), {}, draw)) : nullptr;
    for_axis.run(job.part(0, for_the_axis));
    if (of_bursts != nullptr) {
        survey.add_beside(*of_bursts, part_of_bursts);
    }
    const std::vector<Band> parts = survey.parts();
    const HeatmapShape fitted = shape.fits_samples ? fitted_to(shape, parts) : shape;
    map.axis = AddressAxis(parts, fitted.rows, fitted.named_bands);
    map.columns = draw ? draw->slices : fitted.columns;
    if (const std::size_t blocks = std::ranges::max_element(map.time.sections(), {}, &TimeAxis::Section::phase)->phase;
        blocks > 0 && !selection.phase) {
        map.columns = std::max(map.columns / blocks, std::size_t{1}) * blocks;
    }

    Scan for_cells(profile);
    HeatCounter& counter = for_cells.add(selection, map.streams, HeatCounter(profile, map, draw));
    const std::vector<char> are_sparse = sparse_bands(map.axis, shape);
    std::vector<const DotCollector*> collectors;
    if (shape.fits_samples && !draw && std::ranges::count(are_sparse, 1) > 0) {
        collectors.push_back(&for_cells.add(selection, map.streams, DotCollector(profile, map, are_sparse, 0)));
        if (map.has_burst_dots) {
            collectors.push_back(
                &for_cells.add(selection, bursts, DotCollector(profile, map, are_sparse, shape.columns)));
        }
    }
    for_cells.run(job.part(for_the_axis, 1));
    map.cells = std::move(counter.cells);
    map.unplaced = counter.unplaced;
    for (const DotCollector* const collector : collectors) {
        collector->add_to(map.dots);
    }
    return map;
}

} // namespace memsample
