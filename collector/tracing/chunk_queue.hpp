#pragma once

#include "codec/block_encoder.hpp"
#include "tracing/trace_outlet.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

namespace memsample {

/// Encodes a trace's chunks on other threads, and hands them to the outlet in order, on the caller's.
class ChunkQueue {
public:
    /// `sites` may grow meanwhile.
    ChunkQueue(TraceOutlet& outlet, const SiteAccesses& sites);

    /// While too many wait, the caller encodes some itself.
    void add(std::unique_ptr<BlockEncoder> encoder, Id thread, std::uint32_t tid);
    void drain() { hand_over(0); }

private:
    using Task = std::packaged_task<Chunk()>;
    struct Pending {
        std::future<Chunk> chunk;
        Id thread;
        std::uint32_t tid;
    };

    void start_helper();
    /// Runs one that waits, if more than `spared` do, and says whether it has.
    bool run_task(std::size_t spared);
    /// Those that are ready, and as many more as leave `most_left`.
    void hand_over(std::size_t most_left);

    TraceOutlet& outlet_;
    const SiteAccesses& sites_;
    std::size_t most_helpers_;
    std::deque<Pending> pending_;

    std::mutex mutex_;
    std::condition_variable_any has_task_;
    std::deque<Task> tasks_;            ///< that no thread has begun
    std::vector<std::jthread> helpers_; ///< They keep their compressors and their memory from one chunk to the next.
};

} // namespace memsample
