#pragma once

#include "codec/trace_rows.hpp"
#include "represent/window_cutter.hpp"

namespace memsample {

/// Sums up the addresses of one period of a trace. It is the same wherever in the iteration the period starts.
struct PeriodPrint {
    std::uint64_t rows = 0;
    std::uint64_t sum = 0; ///< of a hash of each address with the one before it

    /// Of a window of whole iterations, which is not at the very start of `chunks`.
    static PeriodPrint of(const std::vector<Chunk>& chunks, const WindowPlan& window);
};

/// Tells whether a thread goes through exactly the iteration of an earlier probe, for far less than a survey costs.
class RepeatCheck {
public:
    explicit RepeatCheck(PeriodPrint earlier) : earlier_(earlier) {}

    void add(std::span<const std::uint64_t> addresses);
    bool differs() const { return differs_; }
    /// One period could be a part of a longer iteration, so it takes two that are alike in their order too.
    bool is_repeat() const { return !differs_ && periods_ >= 2; }

private:
    void end_period();

    PeriodPrint earlier_;
    std::optional<std::uint64_t> last_address_;
    PeriodPrint open_;
    std::uint64_t ordered_sum_ = 0; ///< of the open period; it depends on where that starts
    std::uint64_t first_ordered_sum_ = 0;
    std::uint64_t periods_ = 0;
    bool differs_ = false;
};

} // namespace memsample
