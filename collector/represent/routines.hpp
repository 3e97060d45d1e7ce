#pragma once

#include "represent/marker_finder.hpp"
#include "represent/native_samples.hpp"
#include "represent/routine_labels.hpp"

namespace memsample {

/// See RoutineLabels.
struct Routine {
    std::uint64_t rows = 0;
    std::size_t stretches = 0; ///< the separate times that it ran
    /// Its strips, in order, without those in which the probe was still meeting its lines or another routine had a
    /// part.
    std::vector<std::size_t> typical_strips;
    MissCurve curve;        ///< of those
    double reach = 0;       ///< the median of theirs
    double traced_time = 0; ///< of an access in its quicker strips, in nanoseconds
    /// Beyond so many lines, its curve is of accesses whose past the probe had not seen.
    std::uint64_t known_lines = Distance::infinite;
    Spot busiest;
    std::map<std::uint64_t, double> code; ///< the shares of its main instructions
    std::optional<Marker> marker;

    NativeSample busiest_as_sample() const {
        return {.code = busiest.code, .address = busiest.granule * granule_bytes, .is_access = true};
    }
    bool is_warm() const { return known_lines == Distance::infinite; }
    double curve_distance_to(const Routine& other) const {
        return curve.distance_to(other.curve, std::min(known_lines, other.known_lines));
    }
    /// Whether both are mostly the same instructions.
    bool shares_code_with(const Routine& other) const;
};

/// How well a probe shows what a sample was doing.
enum class Fit : std::uint8_t {
    none,
    code,  ///< it has the instruction, but on other data
    minor, ///< it has both, but as a tiny part of a routine
    full
};

/// The routines of one thread's probe, and which of them a sample belongs to.
class Routines {
public:
    struct Match {
        Fit fit = Fit::none;
        std::size_t routine = 0;
    };

    Routines() = default;
    /// `times` are of an access in each strip.
    Routines(const Strips& strips, const RoutineLabels& labels, const MarkerFinder& markers,
             std::span<const double> times);

    const std::vector<Routine>& all() const { return routines_; }
    /// For a probe that is one routine: takes its curve and its reach from these rows alone, which are whole
    /// iterations. Two probes of a steady program then agree, wherever in an iteration each began.
    void describe_by_iterations(const Strips& strips, std::uint64_t begin, std::uint64_t end);
    Match match(const NativeSample& sample) const;
    bool has_touched(std::uint64_t address) const;

private:
    struct Instruction {
        std::uint64_t draws = 0;
        std::uint8_t routine = 0;                       ///< that of its busiest granule
        std::map<std::uint64_t, std::uint8_t> routines; ///< by granule
    };

    void index_spots(const Strips& strips, const RoutineLabels& labels);
    const Instruction* instruction_of(const NativeSample& sample) const;

    std::vector<Routine> routines_;
    std::vector<std::uint64_t> draws_;                  ///< by routine
    std::map<std::uint64_t, Instruction> instructions_; ///< by code
    std::vector<std::uint64_t> granules_;               ///< in order
};

} // namespace memsample
