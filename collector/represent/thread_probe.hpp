#pragma once

#include "codec/trace_rows.hpp"
#include "represent/iteration_finder.hpp"
#include "represent/routines.hpp"
#include "represent/window_cutter.hpp"

namespace memsample {

struct PlanLimits {
    std::size_t iterations = 3; ///< the most windows, where they are iterations
    std::size_t strips = 24;    ///< about the most, where they are strips
    bool starts_with_thread = false;
};

struct ThreadPlan {
    Routines routines;
    std::vector<WindowPlan> windows; ///< in order
};

/// A chunk with its rows and all that is known of their sites, so that any thread can survey it.
struct ExpandedChunk {
    Chunk chunk;
    TraceRows rows;
    // These are by the sites' numbers.
    std::vector<std::uint16_t> sizes;
    std::vector<std::uint64_t> codes;
    std::vector<std::uint64_t> pcs;

    ExpandedChunk(Chunk packed, const SiteAccesses& sites, const SiteCodes& site_codes);
};

/// What was traced of one thread in one go, held in memory until the best of it is known.
class ThreadProbe {
public:
    void add(ExpandedChunk expanded);

    const std::vector<Chunk>& chunks() const { return chunks_; }
    std::vector<Chunk> take_chunks() { return std::move(chunks_); }
    std::uint64_t rows() const { return rows_; }
    std::uint64_t lines() const { return stack_.lines(); }
    const Strips& strips() const { return strips_; }
    Iterations iterations() const { return finder_.find(); }

    /// Regular iterations that account for all of the probe are one routine.
    Routines routines() const;
    /// Of such iterations it keeps the least disturbed, and otherwise some strips of each routine.
    ThreadPlan plan(const PlanLimits& limits) const;

private:
    void survey(const ExpandedChunk& expanded);
    /// The time up to a row, without the waits for the recorder.
    double time_until(std::uint64_t row) const;
    Routines routines_of(const RoutineLabels& labels) const;
    bool is_all_iterations(const Iterations& iterations, const RoutineLabels& labels) const;
    std::vector<WindowPlan> best_iterations(const Iterations& iterations, std::size_t most) const;
    std::vector<WindowPlan> plan_iterations(const Iterations& iterations, std::size_t most) const;
    std::vector<WindowPlan> plan_strips(const RoutineLabels& labels, const Routines& routines,
                                        const PlanLimits& limits) const;

    std::vector<Chunk> chunks_;
    DistanceCounter stack_;
    IterationFinder finder_;
    Strips strips_;
    MarkerFinder markers_;
    std::uint64_t rows_ = 0;
    std::uint64_t last_time_ = 0;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> clock_; ///< rows, and the time up to them
};

} // namespace memsample
