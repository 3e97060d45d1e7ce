#pragma once

#include "codec/block_encoder.hpp"
#include "tracing/trace_outlet.hpp"

#include <deque>
#include <future>

namespace memsample {

/// Encodes a trace's chunks on other threads, and hands them to the outlet in order, on the caller's.
class ChunkQueue {
public:
    /// `sites` may grow meanwhile.
    ChunkQueue(TraceOutlet& outlet, const SiteAccesses& sites);

    /// Waits while all encoding threads are busy.
    void add(std::unique_ptr<BlockEncoder> encoder, Id thread, std::uint32_t tid);
    void drain() { hand_over(0); }

private:
    struct Pending {
        std::future<Chunk> chunk;
        Id thread;
        std::uint32_t tid;
    };

    void hand_over(std::size_t most_left);

    TraceOutlet& outlet_;
    const SiteAccesses& sites_;
    std::size_t most_pending_;
    std::deque<Pending> pending_;
};

} // namespace memsample
