#pragma once

#include "codec/region_lookup.hpp"
#include "codec/trace_head.hpp"
#include "store/format.hpp"

#include <memory>
#include <unordered_map>

namespace memsample {

/// Makes one chunk of a trace: one thread's accesses, in order. It only collects them; `finish` does the work, and
/// may run on another thread.
class TraceEncoder {
public:
    /// So many rows, sites and placements still fit in a chunk that isn't full.
    static constexpr std::size_t room = 2048;

    struct FreeRows {
        std::uint32_t* numbers;
        std::uint64_t* addresses;
    };

    TraceEncoder(Id stream, Id thread) : head_{stream, thread} {}

    std::size_t rows() const { return rows_; }
    std::size_t bytes_held() const {
        return (sizeof(std::uint32_t) + sizeof(std::uint64_t)) * rows() + sizeof(TimeMark) * head_.marks.size();
    }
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
    /// The same, but it takes the last mark's place.
    void move_mark(std::uint64_t time);

    void add(std::uint32_t number, std::uint64_t address) {
        const FreeRows next = free_rows(1);
        *next.numbers = number;
        *next.addresses = address;
        add_filled(1);
    }
    /// Room for so many more rows, which the caller fills in place and then adds.
    FreeRows free_rows(std::size_t count) {
        if (rows_ + count > capacity_) {
            reserve(std::max(rows_ + count, std::min(2 * capacity_, max_trace_rows)));
        }
        return {numbers_.get() + rows_, addresses_.get() + rows_};
    }
    void add_filled(std::size_t count) { rows_ += count; }
    void reserve(std::size_t rows);

    /// Needs a row and a mark, and ends the encoder's use.
    Chunk finish();

private:
    std::uint32_t next_row() const { return static_cast<std::uint32_t>(rows()); }

    TraceHead head_;
    std::unordered_multimap<Id, std::uint32_t> numbers_of_sites_;
    RegionLookup regions_;
    // A vector would clear its rows first, which costs as much as filling them.
    std::unique_ptr<std::uint32_t[]> numbers_;
    std::unique_ptr<std::uint64_t[]> addresses_;
    std::size_t rows_ = 0;
    std::size_t capacity_ = 0;
};

} // namespace memsample
