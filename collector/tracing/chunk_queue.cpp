#include "tracing/chunk_queue.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <malloc.h>
#include <thread>
#include <utility>

namespace memsample {

// One more than the cores keeps them busy. The caller's share of the work is a third, so more than 4 would only wait.
ChunkQueue::ChunkQueue(TraceOutlet& outlet, const SiteAccesses& sites)
    : outlet_(outlet), sites_(sites),
      most_pending_(outlet.may_lag() ? std::min(std::thread::hardware_concurrency() + 1, 4U) : 0) {
    // Every chunk takes and frees many megabytes. Faulting them in anew would cost a tenth of the time.
    ::mallopt(M_MMAP_THRESHOLD, 32 * mib);
    ::mallopt(M_TRIM_THRESHOLD, 64 * mib);
    ::mallopt(M_TOP_PAD, 64 * mib);
}

void ChunkQueue::add(std::unique_ptr<BlockEncoder> encoder, Id thread, std::uint32_t tid) {
    constexpr std::size_t rows_worth_a_thread = 16 << 10;
    const std::launch policy = most_pending_ > 0 && encoder->rows() >= rows_worth_a_thread
                                   ? std::launch::async | std::launch::deferred
                                   : std::launch::deferred;
    hand_over(std::max<std::size_t>(most_pending_, 1) - 1);
    // Where a thread fails to start, what was moved into it is gone before the deferred call needs it.
    const auto holder = std::make_shared<std::unique_ptr<BlockEncoder>>(std::move(encoder));
    const auto encode = [holder] { return std::exchange(*holder, nullptr)->finish(); };
    pending_.push_back({std::async(policy, encode), thread, tid});
    hand_over(most_pending_);
}

void ChunkQueue::hand_over(std::size_t most_left) {
    while (pending_.size() > most_left) {
        Pending next = std::move(pending_.front());
        pending_.pop_front();
        outlet_.take(next.chunk.get(), next.thread, next.tid, sites_);
    }
}

} // namespace memsample
