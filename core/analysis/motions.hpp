#pragma once

#include "profile/loop_map.hpp"
#include "scan/batch.hpp"
#include "scan/cell_map.hpp"

namespace memsample {

/// Where one instruction's samples fell within one object, and how they moved on.
struct Motion {
    /// How far the address moved since the loop's last sample in that object, and the loop's own time in between.
    struct Step {
        double bytes = 0;
        double nanoseconds = 0;
    };
    static constexpr std::size_t most_steps = 128;

    std::uint64_t samples = 0;
    std::uint64_t span = 0;          ///< the widest in any one region
    std::uint64_t bytes_in_line = 0; ///< a bit for each byte of a line that a sample touched
    std::uint64_t misaligned = 0;    ///< the samples whose address is no multiple of their size
    std::uint64_t split = 0;         ///< those that lie across two lines
    std::vector<Step> steps;

    Motion& operator+=(const Motion& other);
};

/// What sparse samples show of each instruction's way through its data. A part of a long session is enough.
class Motions {
public:
    Motions(const Profile& profile, bool is_timed)
        : tables_(&profile.tables()), loops_(&loops_of(profile)), is_timed_(is_timed) {}

    static Needs needs() {
        return {.fields = {Field::thread, Field::weight}, .objects = true, .draw = Draw{16, 1 << 21}};
    }
    static bool takes_folded(TimeSpan /*times*/) { return true; }
    void add(const Batch& batch);
    void merge(const Motions& other);

    /// By site and object.
    std::map<std::pair<Id, Id>, Motion> all() const;
    /// How many threads have an even share in each loop.
    std::map<Id, double> threads_by_loop() const;

private:
    struct InRegion {
        Motion motion;
        std::uint64_t low = UINT64_MAX;
        std::uint64_t high = 0;
    };
    void add_steps(const Batch& batch);
    InRegion& cell_of(const Batch& batch, std::size_t row);

    const Tables* tables_;
    const LoopMap* loops_;
    bool is_timed_;
    CellMap<2, double> times_;   ///< by thread and loop
    CellMap<3, InRegion> cells_; ///< by site, object and region
};

} // namespace memsample
