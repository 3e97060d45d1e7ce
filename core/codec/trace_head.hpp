#pragma once

// All of a trace's chunk but its paths and addresses.

#include "model/distance_histogram.hpp"
#include "model/records.hpp"

#include <span>

namespace memsample {

inline constexpr std::size_t max_trace_sites = 1 << 17;
inline constexpr std::size_t max_placements = 1 << 14;

/// Throws FormatError if the count is above `limit`.
std::size_t read_count(ByteReader& reader, std::size_t limit, const char* field);

struct TraceSite {
    Id id = 0;
    std::uint64_t code_base = 0;
};

/// What the thread did between the last mark and this one.
enum class Lapse : std::uint8_t {
    ran,
    waited,  ///< for the recorder
    untraced ///< it ran natively
};

/// The time of a row. The rows between two marks are evenly spaced.
struct TimeMark {
    std::uint32_t row = 0;
    std::uint64_t time = 0;
    Lapse lapse = Lapse::ran;
};

/// From `row` on, the addresses from `start` up to `end` lie in `region`.
struct Placement {
    std::uint32_t row = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    Id region = 0;
};

/// What stands in for the addresses of one site in one region.
struct Locality {
    std::uint32_t number = 0; ///< the site's, in the chunk
    Id region = 0;
    std::uint64_t lowest = 0;
    std::uint64_t highest = 0;
    std::uint8_t alignment_bits = 0; ///< so many low bits are the same in all the addresses
    DistanceHistogram distances;
};

/// The true distances of those accesses of a site that are the first to their lines in a detail window.
struct FirstTouches {
    Id site = 0;
    DistanceHistogram distances;
};

struct TraceHead {
    Id stream = 0;
    Id thread = 0;
    Id window = 0;                ///< the DetailWindow that it belongs to
    std::vector<TraceSite> sites; ///< by number
    std::vector<TimeMark> marks;
    std::vector<Placement> placements;
    std::vector<Locality> localities; ///< in order of number
    DistanceHistogram true_distances; ///< of all rows, in an approximate trace
    std::vector<FirstTouches> first_touches;

    /// The last mark's time, for a row behind it.
    std::uint64_t time_at(std::uint64_t row) const;
    /// The same for each of the rows from `first_row` on.
    void find_times(std::size_t first_row, std::span<std::uint64_t> times) const;

    void write(Bytes& out) const;
    /// Throws FormatError.
    static TraceHead read(ByteReader& reader, std::size_t rows);
};

} // namespace memsample
