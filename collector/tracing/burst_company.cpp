#include "tracing/burst_company.hpp"

#include <algorithm>

namespace memsample {

std::uint32_t BurstCompany::percent_of_own(std::uint32_t tid, std::uint64_t time, Footprint footprint) {
    // A thread that keeps running gets a burst more often than this.
    constexpr std::uint64_t still_running = 100 * millisecond;
    latest_.erase(tid);
    const std::uint64_t oldest = time - std::min(time, still_running);
    std::erase_if(latest_, [oldest](const auto& entry) { return entry.second.time < oldest; });
    // Bursts differ in length, so each other thread counts as the part of its own footprint that this one lacks.
    double threads = 1;
    for (const auto& [other, latest] : latest_) {
        const auto common =
            std::ranges::count_if(latest.footprint, [&](const auto& part) { return footprint.contains(part); });
        threads += 1 - ratio(common, std::min(latest.footprint.size(), footprint.size()));
    }
    if (latest_.size() + 1 >= sharers_ && !latest_.empty()) {
        // No more can run at once, so the one that was seen longest ago makes room.
        threads = std::min<double>(threads, std::max(sharers_, 1U));
        if (latest_.size() >= sharers_) {
            latest_.erase(std::ranges::min_element(latest_, {}, [](const auto& entry) { return entry.second.time; }));
        }
    }
    latest_[tid] = {time, std::move(footprint)};
    return static_cast<std::uint32_t>(100 * threads);
}

} // namespace memsample
