#pragma once

// From tracked blocks to bytes, with their error. docs/heap.md derives the formulas.

#include "model/heap_records.hpp"
#include "stats/estimate.hpp"

namespace memsample {

/// What a set of tracked blocks stands for. Bytes are whole, so that taking a block out leaves no trace of it.
struct HeapSum {
    std::int64_t certain = 0;
    std::array<std::int64_t, 2> drawn{}; ///< by half
    std::int64_t seen = 0;               ///< the sizes of the drawn blocks themselves
    double variance = 0;

    static HeapSum of(const HeapEvent& event);
    void add(const HeapSum& other, int sign);
    double total() const {
        return static_cast<double>(certain) + static_cast<double>(drawn[0]) + static_cast<double>(drawn[1]);
    }
    /// `interval` is that of the sampling which may have missed blocks; 0 if none can have been.
    Estimate estimate(std::uint64_t interval) const;
};

/// Live bytes as they rise and fall.
///
/// The highest point of a noisy curve lies too high. So each half of the drawn blocks finds the time of the peak,
/// and the other half says how high it was.
class HeapLevel {
public:
    HeapSum live;
    HeapSum allocated;
    HeapSum at_exit;
    double blocks = 0; ///< allocated
    std::uint64_t tracked_blocks = 0;
    std::uint64_t interval = 0;   ///< the shortest in use
    std::size_t windows_seen = 0; ///< of the selected times, at its last change

    /// Considers the present for the peak.
    void observe(std::uint64_t time);
    Estimate peak() const;
    std::uint64_t peak_time() const { return peak_time_; }
    /// Of the noisy curve itself.
    double highest() const { return highest_; }

private:
    struct Side {
        double height = -1; ///< by its own half
        double verdict = 0; ///< by the other
        HeapSum then;
    };

    std::array<Side, 2> sides_;
    double at_least_ = 0;
    double highest_ = -1;
    std::uint64_t peak_time_ = 0;
};

} // namespace memsample
