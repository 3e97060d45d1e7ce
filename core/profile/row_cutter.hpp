#pragma once

#include "codec/region_lookup.hpp"
#include "profile/decoded_chunk.hpp"

namespace memsample {

/// Some consecutive rows of a chunk, column by column.
struct Rows {
    std::size_t size = 0;
    PerField<ColumnView> columns;
    std::span<const char> made_up; ///< whether each row's address was not stored; empty if all were

    const TraceHead* trace = nullptr; ///< null for samples
    std::size_t first_row = 0;        ///< in the chunk

    ColumnView operator[](Field field) const { return columns[field]; }
};

/// Cuts a decoded chunk into runs of rows, from its first to its last. They look the same however they were stored.
class RowCutter {
public:
    /// So many rows' columns stay in the second-level cache while every analysis goes over them.
    static constexpr std::size_t most_rows = 4096;

    /// Both must outlive it.
    RowCutter(const Tables& tables, const DecodedChunk& chunk, FieldSet fields);

    std::size_t next_row() const { return rows_.first_row + rows_.size; }
    bool is_done() const { return next_row() == chunk_.rows; }

    /// The next rows, but none from `end_row` on. They last until the next call.
    const Rows& next(std::size_t end_row = SIZE_MAX);

private:
    void prepare_trace();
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
