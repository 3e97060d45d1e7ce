#pragma once

#include "locality/distance_counter.hpp"
#include "model/sample.hpp"

#include <array>
#include <unordered_map>
#include <unordered_set>

namespace memsample {

/// Data is told apart in steps of this size.
inline constexpr std::uint64_t granule_bytes = 64 * kib;

/// The miss ratios of caches from 4 KiB up, two sizes to an octave.
struct MissCurve {
    static constexpr std::uint64_t fewest_lines = 64;
    std::array<float, 40> ratios{};

    void add(const MissCurve& other, double weight);
    /// The largest difference at any size up to `most_lines`.
    double distance_to(const MissCurve& other, std::uint64_t most_lines = Distance::infinite) const;
    double at(std::uint64_t bytes) const;
};

/// An instruction at work on a granule of data.
struct Spot {
    std::uint64_t code = 0; ///< see SampleOrigin
    std::uint64_t granule = 0;

    auto operator<=>(const Spot&) const = default;
};

/// What a short stretch of a thread's trace did.
struct Strip {
    static constexpr std::uint64_t full_rows = 32'768;
    /// So many of the rows that were drawn from the strip were of one spot.
    struct Draws {
        std::uint32_t spot = 0;
        std::uint32_t count = 0;
    };

    std::uint64_t rows = 0;
    std::uint64_t unseen = 0; ///< the rows whose line the probe had not seen
    double reach = 0;         ///< the mean distance of the others that miss the smallest cache
    MissCurve curve;
    std::vector<Draws> draws;
};

/// Some rows of one chunk, with what is known of their sites.
struct SurveyedRows {
    AccessRun accesses;
    std::span<const std::uint64_t> codes; ///< by number
    std::span<const std::uint32_t> distances;
};

/// Cuts one thread's probe into strips as it comes. All but the last are full.
class Strips {
public:
    void add(const SurveyedRows& rows);

    const std::vector<Strip>& all() const { return strips_; }
    const std::vector<Spot>& spots() const { return spots_; }
    /// All that were touched, whether or not a row was drawn there.
    const std::unordered_set<std::uint64_t>& granules() const { return granules_; }
    /// The rows that it took to meet nearly all the lines that the probe has met.
    std::uint64_t warm_up_rows() const;
    /// The share of the rows from `row` on whose lines were new.
    double unseen_share_from(std::uint64_t row) const;
    /// The mean of the rows from `begin` up to `end`, as far as strips can tell.
    MissCurve curve_of(std::uint64_t begin, std::uint64_t end) const;

private:
    struct SpotHash {
        std::size_t operator()(const Spot& spot) const;
    };
    /// What the last strip has counted so far.
    struct Counts {
        std::array<std::uint32_t, MissCurve{}.ratios.size()> by_bin{};
        std::uint64_t far_rows = 0;
        std::uint64_t far_distances = 0;
        std::unordered_map<std::uint32_t, std::uint32_t> draws;
    };

    void count_distances(const SurveyedRows& rows, std::size_t begin, std::size_t end);
    void draw_spots(const SurveyedRows& rows, std::size_t begin, std::size_t end);
    void sum_up_last();

    std::vector<Strip> strips_;
    Counts counts_;
    std::vector<Spot> spots_;
    std::unordered_map<Spot, std::uint32_t, SpotHash> spot_numbers_;
    std::unordered_set<std::uint64_t> granules_;
    std::uint64_t drawn_ = 0;
    std::uint64_t rows_to_draw_ = 0;
};

} // namespace memsample
