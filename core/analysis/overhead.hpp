#pragma once

#include "model/records.hpp"
#include "stats/paired_ratio.hpp"

#include <vector>

namespace memsample {

inline constexpr std::string_view native_mode = "native";

/// A mean with the extremes of the runs behind it.
struct Spread {
    double mean = 0;
    double least = 0;
    double most = 0;
};

struct ModeCost {
    std::string mode;
    std::uint64_t runs = 0; ///< those that ended as the native runs did; the others count for nothing
    std::uint64_t failed = 0;
    MeanRatio slowdown; ///< each run against the native one of its round
    Spread seconds;
    Spread file_bytes;
    Spread peak_rss;
    std::optional<Source> source; ///< if the mode is one of ours
    double rate = 0;              ///< samples a second of CPU time
    bool is_rate_series = false;  ///< the mode differs from others only in its rate
};

/// A row for each mode, in the order in which they first ran.
std::vector<ModeCost> compare_modes(const std::vector<Trial>& trials);

} // namespace memsample
