#pragma once

#include "codec/region_lookup.hpp"
#include "locality/distance_counter.hpp"
#include "profile/decoded_chunk.hpp"

namespace memsample {

/// Some consecutive rows of a chunk, column by column.
struct Rows {
    std::size_t size = 0;
    PerField<ColumnView> columns;
    std::span<const char> made_up; ///< whether each row's address was not stored; empty if all were
    ColumnView repeats;            ///< how many accesses each row stands for; 1 unless they are folded

    const TraceHead* trace = nullptr; ///< null for samples
    std::size_t first_row = 0;        ///< in the chunk

    ColumnView operator[](Field field) const { return columns[field]; }
    static ColumnView no_repeats(std::size_t size);
};

/// For the fields that are the same in all of a trace's chunk. Most of them are only of samples.
std::uint64_t constant_of(const TraceHead& head, Field field);

/// From a decoded trace's form to a column's.
inline std::uint64_t packed_distance(std::uint32_t lines) {
    return Distance{lines == DistanceCounter::first_touch ? Distance::infinite : lines}.pack();
}

/// Cuts a decoded chunk into runs of rows, from its first to its last. They look the same however they were stored.
class RowCutter {
public:
    /// So many rows' columns stay in the second-level cache while every analysis goes over them.
    static constexpr std::size_t most_rows = 4096;

    /// Both must outlive it.
    RowCutter(const Tables& tables, const DecodedChunk& chunk, FieldSet fields);

    std::size_t next_row() const { return rows_.first_row + rows_.size; }
    bool is_done() const { return next_row() == chunk_.rows; }
    /// It can only go forward.
    void skip_to(std::size_t row) {
        rows_.first_row = row;
        rows_.size = 0;
    }

    /// The next rows, but none from `end_row` on. They last until the next call.
    const Rows& next(std::size_t end_row = SIZE_MAX);

private:
    void prepare_trace();
    ColumnView sample_column(Field field) const;
    ColumnView trace_column(Field field);
    void find_regions(std::span<std::uint64_t> regions);
    void find_distances(std::span<std::uint64_t> distances) const;
    void weigh_by_window(std::span<std::uint64_t> weights) const;

    const Tables& tables_;
    const DecodedChunk& chunk_;
    FieldSet fields_;
    Rows rows_;

    // These are for a trace.
    SampleColumns buffers_;
    std::optional<RowRegions> regions_;
    std::vector<char> site_is_made_up_; ///< by number; empty if no site is
    std::vector<char> made_up_;
};

} // namespace memsample
