#pragma once

#include "codec/trace_rows.hpp"
#include "represent/iteration_finder.hpp"

namespace memsample {

/// A stretch that is to be kept. Its row lacks all that depends on the rest of the run.
struct CutWindow {
    DetailWindow row;
    std::vector<Chunk> chunks;
};

/// An address, and how often the trace had it touched.
struct Marker {
    std::uint64_t address = 0;
    std::uint64_t touches = 0; ///< in one iteration
};

/// What was traced of one thread in one go, held in memory until the best of it is known.
class ThreadProbe {
public:
    void add(Chunk chunk);

    const std::vector<Chunk>& chunks() const { return chunks_; }
    std::uint64_t rows() const { return rows_; }
    /// Spent in its own code.
    std::uint64_t busy_time() const { return busy_time_; }
    Iterations iterations() const { return finder_.find(); }

    /// The one of the iterations' markers that is touched least.
    Marker marker(const Iterations& iterations, const SiteAccesses& sites) const;
    /// The least disturbed iterations, up to `most`; with none, slices from all over the probe. The windows get
    /// ids from `first_id` on. A probe that starts with its thread needs no time to warm up.
    std::vector<CutWindow> cut(const Iterations& iterations, std::size_t most, bool starts_with_thread, Id first_id,
                               const SiteAccesses& sites) const;

private:
    struct Span {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
        std::uint64_t iterations = 0;
    };

    /// The time up to a row, without the waits for the recorder.
    double time_until(std::uint64_t row) const;
    std::vector<Span> best_iterations(const Iterations& iterations, std::size_t most) const;
    std::vector<Span> even_slices(bool starts_with_thread) const;

    std::vector<Chunk> chunks_;
    IterationFinder finder_;
    std::uint64_t rows_ = 0;
    std::uint64_t busy_time_ = 0;
    std::uint64_t last_time_ = 0;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> clock_; ///< rows, and the time up to them
};

} // namespace memsample
