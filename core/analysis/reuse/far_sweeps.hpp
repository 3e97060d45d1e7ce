#pragma once

// A loop that goes through its data by a stride comes back to a line only after all the others. So the extent of its
// data tells of distances that no burst is long enough to see.

#include "profile/loop_map.hpp"
#include "scan/batch.hpp"

#include <map>

namespace memsample {

/// How far each strided instruction goes through a block or a mapping, by the addresses of bursts and of the timer.
class FarSweeps {
public:
    static constexpr FieldSet fields{Field::site, Field::thread, Field::region, Field::address};

    FarSweeps(const Profile& profile, const Job& job);

    /// The lines of the sweep that a burst's row is a part of; 0 if it is of none.
    std::uint64_t lines_around(const Batch& batch, std::size_t row) const;

private:
    /// One loop's way through one region, in one thread.
    class Course {
    public:
        void add(std::uint64_t address, bool is_timed);
        std::uint64_t span() const { return high_ - low_; }
        /// For a loop that moved on by `bytes` in all: whether it made its passes on one part after another.
        bool works_in_blocks(double bytes) const;

    private:
        std::uint64_t low_ = UINT64_MAX;
        std::uint64_t high_ = 0;
        // Only the timer's samples come often enough to count laps.
        std::uint64_t timed_samples_ = 0;
        std::uint64_t crossings_ = 0; ///< from one outer third of the span to the other
        std::uint64_t span_at_first_crossing_ = 0;
        bool is_in_upper_third_ = false;
    };
    /// What bursts saw of one instruction in one region and thread.
    struct Steps {
        double bytes = 0;        ///< by which it moved on in the whole run
        std::uint64_t place = 0; ///< of its first address within its stride
        bool keeps_its_place = true;
    };
    /// A loop or a site, a thread and a region.
    using Key = std::array<std::uint64_t, 3>;

    void add(const Batch& batch, std::size_t row);
    std::uint64_t stride_at(std::uint64_t site) const;

    const Tables& tables_;
    const LoopMap& loops_;
    std::map<Key, Course> courses_;
    std::map<Key, Steps> steps_;
};

} // namespace memsample
