#pragma once

#include "store/format.hpp"
#include "trace/trace_head.hpp"

#include <unordered_map>

namespace memsample {

/// Makes one chunk of a trace: one thread's accesses, in order. It only collects them; `finish` does the work, and
/// may run on another thread.
class TraceEncoder {
public:
    /// So many rows, sites and placements still fit in a chunk that isn't full.
    static constexpr std::size_t room = 2048;

    TraceEncoder(Id stream, Id thread) : head_{stream, thread} {}

    std::size_t rows() const { return numbers_.size(); }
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
        numbers_.push_back(number);
        addresses_.push_back(address);
    }
    void add(std::span<const std::uint32_t> numbers, std::span<const std::uint64_t> addresses);
    void reserve(std::size_t rows);

    /// Needs a row and a mark, and ends the encoder's use.
    Chunk finish();

private:
    std::uint32_t next_row() const { return static_cast<std::uint32_t>(rows()); }

    TraceHead head_;
    std::unordered_multimap<Id, std::uint32_t> numbers_of_sites_;
    RegionLookup regions_;
    std::vector<std::uint32_t> numbers_;
    std::vector<std::uint64_t> addresses_;
};

} // namespace memsample
