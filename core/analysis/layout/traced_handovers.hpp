#pragma once

#include "analysis/layout/handovers.hpp"
#include "support/page_size.hpp"

namespace memsample {

/// Finds the contested lines of a trace.
///
/// A trace has every access, but measured times only at its marks, thousands of accesses apart. So this looks at whole
/// intervals between marks, in the order of their ends. A line is contested if such intervals of different threads take
/// turns at it. Only those handovers are counted that the marks prove: one thread's interval had ended before the
/// other's began. The true number may be far higher.
///
/// Tracing changes when threads run, and may put two on one core. So a line that two threads each write for long is
/// given too, with however few turns.
class TracedHandovers {
public:
    explicit TracedHandovers(const Tables& tables);

    static Needs needs() { return {.fields = {Field::site, Field::address}, .order = Order::process_time}; }
    void add(const Batch& batch);

    /// In no order.
    Contests contests();

private:
    static constexpr std::size_t page_lines = smallest_page_bytes / line_bytes;

    /// A bit for each line of a page.
    struct LineMasks {
        std::uint64_t touched = 0;
        std::uint64_t written = 0;
    };

    /// One thread's unbroken use of a line or a page.
    struct Spell {
        std::uint64_t begin = 0;
        std::uint32_t writing_intervals = 0;

        /// Filling a buffer writes a line in one or two intervals, and counting in it in many.
        bool is_long() const { return writing_intervals >= 4; }
    };

    struct LineHistory {
        Id last_thread = 0;
        Id sure_holder = 0; ///< the thread that the marks last proved to have it
        std::uint64_t last_begin = 0;
        std::uint64_t last_end = 0;
        std::uint64_t first_turn_begin = 0; ///< of the interval that the first turn followed
        std::uint64_t last_write_end = 0;
        std::uint64_t sure_holder_end = 0;
        bool is_written_since_turn = false;
        std::uint32_t turns = 0;
        std::uint32_t proven = 0;
        Spell spell;
        Spell spell_before; ///< blank unless it ended with a turn
    };

    /// Most pages are one thread's, and need no history for each line.
    struct PageHistory {
        Id only_thread = 0;
        Range last_interval;
        Spell spell;
        LineMasks masks;
        std::vector<LineHistory> lines; ///< empty until a second thread comes
    };

    void end_interval();
    void add_to_page(const LineKey& page, LineMasks masks);
    void add_to_line(const LineKey& key, LineHistory& line, bool is_write);
    void list(const LineKey& key, LineHistory& line, std::uint64_t begin);
    void forget_old_pages();

    const Tables& tables_;
    std::vector<char> has_company_;
    std::vector<std::uint64_t> write_masks_; ///< by site: all ones if it writes

    Id thread_ = 0;
    Range interval_;
    FlatMap<std::uint64_t, LineMasks> in_interval_; ///< by page
    std::vector<std::uint64_t> pages_in_interval_;

    FlatMap<LineKey, PageHistory> pages_;
    std::size_t pages_at_last_forgetting_ = 0;
    FlatMap<LineKey, Contest> contests_;
};

} // namespace memsample
