#include "tracing/chunk_queue.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <malloc.h>
#include <utility>

namespace memsample {

// The caller's share of the work is a third or more, so more than 3 helpers would only wait.
ChunkQueue::ChunkQueue(TraceOutlet& outlet, const SiteAccesses& sites)
    : outlet_(outlet), sites_(sites),
      most_helpers_(outlet.may_lag() ? std::clamp(std::thread::hardware_concurrency(), 2U, 4U) - 1 : 0) {
    // Every chunk takes and frees many megabytes. Faulting them in anew would cost a tenth of the time.
    ::mallopt(M_MMAP_THRESHOLD, 32 * mib);
    ::mallopt(M_TRIM_THRESHOLD, 64 * mib);
    ::mallopt(M_TOP_PAD, 64 * mib);
}

void ChunkQueue::start_helper() {
    try {
        helpers_.emplace_back([this](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                if (!run_task(0)) {
                    std::unique_lock lock(mutex_);
                    has_task_.wait(lock, stop, [this] { return !tasks_.empty(); });
                }
            }
        });
    } catch (const std::system_error&) {
        // A limit allows no further thread, so the caller does the work.
        most_helpers_ = helpers_.size();
    }
}

bool ChunkQueue::run_task(std::size_t spared) {
    std::unique_lock lock(mutex_);
    if (tasks_.size() <= spared) {
        return false;
    }
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    return true;
}

void ChunkQueue::add(std::unique_ptr<BlockEncoder> encoder, Id thread, std::uint32_t tid) {
    constexpr std::size_t rows_worth_a_thread = 16 << 10;
    if (helpers_.size() < most_helpers_ && encoder->rows() >= rows_worth_a_thread) {
        start_helper();
    }
    // The task lasts as long as its result does, and the encoder's memory is wanted sooner.
    Task task([own = std::move(encoder)]() mutable { return std::exchange(own, nullptr)->finish(); });
    pending_.push_back({task.get_future(), thread, tid});
    {
        const std::lock_guard lock(mutex_);
        tasks_.push_back(std::move(task));
    }
    has_task_.notify_one();
    // Each helper has its next task waiting, and any more is the caller's.
    run_task(helpers_.size());
    hand_over(2 * helpers_.size() + (helpers_.empty() ? 0 : 1));
}

void ChunkQueue::hand_over(std::size_t most_left) {
    while (!pending_.empty()) {
        const bool is_ready = pending_.front().chunk.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        if (!is_ready && pending_.size() <= most_left) {
            return;
        }
        if (is_ready || !run_task(0)) {
            Pending next = std::move(pending_.front());
            pending_.pop_front();
            outlet_.take(next.chunk.get(), next.thread, next.tid, sites_);
        }
    }
}

} // namespace memsample
