#pragma once

// When a run was sampled, and in which threads.

#include "analysis/layout/heatmap.hpp"

namespace memsample {

struct RunActivity {
    struct Lane {
        Id thread = 0;
        double weight = 0;
        std::vector<double> density;
    };

    std::vector<double> density; ///< the weight of the samples, in equal slices of the run
    std::vector<Lane> lanes;     ///< the same for each of the busiest threads, the busiest first
    std::size_t threads = 0;     ///< that have samples
    std::vector<Range> silences; ///< far longer than the usual time between two samples, in order
};

/// Of a large session, it reads a part that is drawn from each slice, and finds no silences.
RunActivity survey_activity(const Profile& profile, const Job& job);

/// The times in which a heatmap's streams saw nothing, whatever the program did. They are in order, and apart.
std::vector<Range> unobserved_times(const Profile& profile, const Heatmap& map, const RunActivity& activity);

} // namespace memsample
