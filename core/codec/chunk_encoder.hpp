#pragma once

#include "codec/region_lookup.hpp"
#include "codec/trace_head.hpp"
#include "store/format.hpp"
#include "support/flat_map.hpp"

namespace memsample {

/// What both encodings of a trace's chunk share: its head, and the count of its rows. A chunk has one thread's
/// accesses, in order.
class ChunkEncoder {
public:
    /// So many rows, sites and placements still fit in a chunk that isn't full.
    static constexpr std::size_t room = 2048;

    ChunkEncoder(Id stream, Id thread) : head_{stream, thread} {}

    std::size_t rows() const { return rows_; }
    bool is_full() const {
        return rows() + room > max_trace_rows || head_.sites.size() + room > max_trace_sites ||
               head_.placements.size() + room > max_placements;
    }
    /// For what only reduced traces have.
    TraceHead& head() { return head_; }

    /// The site's number within this chunk.
    std::uint32_t number_of(Id site, std::uint64_t code_base);
    /// Says which region the addresses from `start` to `end` lie in, from the next row on.
    void place(std::uint64_t start, std::uint64_t end, Id region);
    /// The next row's time.
    void mark_time(std::uint64_t time, Lapse lapse = Lapse::ran);

protected:
    void count_rows(std::size_t count) { rows_ += count; }
    std::size_t bytes_of_marks() const { return sizeof(TimeMark) * head_.marks.size(); }
    /// The chunk that has the head and then these parts. It needs a row and a mark.
    Chunk pack(std::span<const ByteSpan> body) const;

private:
    std::uint32_t next_row() const { return static_cast<std::uint32_t>(rows()); }

    TraceHead head_;
    FlatMap<std::array<std::uint64_t, 2>, std::uint32_t> numbers_of_sites_; ///< by id and code base
    RegionLookup regions_;
    std::size_t rows_ = 0;
};

} // namespace memsample
