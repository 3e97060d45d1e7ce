#pragma once

#include "analysis/layout/address_axis.hpp"

namespace memsample {

struct HeatmapShape {
    std::size_t columns = 100;
    std::size_t rows = 64;
    std::size_t named_bands = 24;
    bool phases_side_by_side = false;
    /// It is for a picture of so many cells. Where samples are too few to fill those, it has fewer, or dots. Bursts
    /// then only add dots to the samples that cover the whole time.
    bool fits_samples = false;
    /// Each of a few columns then shows only some chunks, drawn at random from its time, with their weights scaled up.
    bool is_preview = false;
};

/// Which times the columns show: one span, or for each phase a block with its stretches end to end.
class TimeAxis {
public:
    struct Section {
        Range time;      ///< nanoseconds into the recording
        double from = 0; ///< its place on the axis, from 0 to 1
        double to = 1;
        std::uint32_t phase = 0; ///< 0 unless phases are side by side
    };

    TimeAxis() = default;
    TimeAxis(const Profile& profile, const Selection& selection, bool phases_side_by_side, const Job& job);

    const std::vector<Section>& sections() const { return sections_; }
    Range span() const { return {sections_.front().time.begin, sections_.back().time.end}; }
    /// From 0 to 1. `hint` is a section's index, which makes runs of nearby times quick.
    double place_of(std::uint64_t elapsed, std::size_t& hint) const;
    const Section& section_at(double place) const;
    std::uint64_t time_at(double place) const;

private:
    std::vector<Section> sections_; ///< in time order
};

struct HeatCell {
    std::uint64_t samples = 0;
    double weight = 0;
};

/// One sample of a band that has too few for cells.
struct HeatDot {
    double place = 0; ///< on the time axis
    std::uint64_t address = 0;
    Id site = 0;
    Id object = 0;
};

/// Samples by time (columns) and address (rows, lowest first).
struct Heatmap {
    StreamChoice streams;
    AddressAxis axis;
    TimeAxis time;
    std::size_t columns = 0;
    std::vector<HeatCell> cells;
    std::map<std::size_t, std::vector<HeatDot>> dots; ///< by the index of each sparse band
    bool has_burst_dots = false;
    std::uint64_t unplaced = 0; ///< samples with no address
    bool is_preview = false;    ///< Its weights are then estimates, and its counts only of what was read.

    const HeatCell& at(std::size_t row, std::size_t column) const { return cells[row * columns + column]; }
    /// Within one section of the axis: that of the column's middle.
    Range time_of(std::size_t column) const;
    std::size_t column_of(std::uint64_t elapsed, std::size_t& hint) const;
    bool is_one_column(std::uint64_t first_elapsed, std::uint64_t last_elapsed) const;
    /// The weights of the lightest and the heaviest cell that has any; at least 1.
    std::pair<double, double> weight_range() const;
};

} // namespace memsample
