#pragma once

#include "analysis/address_axis.hpp"

namespace memsample {

struct HeatmapSize {
    std::size_t columns = 100;
    std::size_t rows = 64;
    std::size_t named_bands = 24;
};

struct HeatCell {
    std::uint64_t samples = 0;
    double weight = 0;
};

/// Samples by time (columns) and address (rows, lowest first).
struct Heatmap {
    StreamChoice streams;
    AddressAxis axis;
    Range time; ///< nanoseconds into the recording
    std::size_t columns = 0;
    std::vector<HeatCell> cells;
    std::vector<std::uint64_t> unplaced; ///< by column: samples with no address

    const HeatCell& at(std::size_t row, std::size_t column) const { return cells[row * columns + column]; }
    Range time_of(std::size_t column) const;
    std::size_t column_of(std::uint64_t elapsed) const;
};

Heatmap make_heatmap(const Profile& profile, const Selection& selection, HeatmapSize size, const Job& job);

/// The part of the recording that the selection covers; never empty.
Range selected_time(const Profile& profile, const Selection& selection);

} // namespace memsample
