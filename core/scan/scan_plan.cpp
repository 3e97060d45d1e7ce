#include "scan/scan_plan.hpp"

#include <map>

namespace memsample {
namespace {

/// Chunks are merged by time only with those of the same group. A process never has two recorders.
std::uint32_t merge_group_of(const Session& session, const StoredChunk& chunk, Order order) {
    const bool is_by_recorder = order == Order::process_time && !session.joined_files().empty();
    return is_by_recorder ? session.joined_files()[chunk.file].recorder : 0;
}

void sort_by_time(const Session& session, std::vector<PlannedChunk>& planned, Order order) {
    const std::vector<StoredChunk>& chunks = session.sample_chunks();
    // A chunk of samples holds many threads, so it must not overtake an earlier one of its file.
    std::vector<std::pair<std::uint32_t, std::uint64_t>> keys(chunks.size());
    std::map<std::uint32_t, std::uint64_t> latest_starts;
    for (const PlannedChunk& next : planned) {
        const StoredChunk& chunk = chunks[next.index];
        std::uint64_t start = chunk.first_time;
        if (chunk.kind == ChunkKind::samples) {
            start = latest_starts[chunk.file] = std::max(latest_starts[chunk.file], start);
        }
        keys[next.index] = {merge_group_of(session, chunk, order), start};
    }
    std::ranges::stable_sort(planned, {}, [&](const PlannedChunk& next) { return keys[next.index]; });
    for (std::size_t place = planned.size(); place-- > 1;) {
        const PlannedChunk& later = planned[place];
        if (keys[planned[place - 1].index].first == keys[later.index].first) {
            planned[place - 1].horizon = std::min(later.horizon, chunks[later.index].first_time);
        }
    }
}

} // namespace

ScanPlan plan_scan(const Session& session, const std::vector<std::size_t>& chunks, Order order) {
    // A portion should take long enough to repay its handing on, and its rows should stay in a core's own cache.
    constexpr std::uint64_t rows_a_portion = 1 << 15;
    constexpr std::size_t most_chunks = 256;
    std::vector<PlannedChunk> planned(chunks.size());
    std::ranges::transform(chunks, planned.begin(), [](std::size_t index) { return PlannedChunk{index}; });
    if (order >= Order::process_time) {
        sort_by_time(session, planned, order);
    }
    ScanPlan plan;
    for (const PlannedChunk& next : planned) {
        if (plan.portions.empty() || plan.rows - plan.portions.back().rows_before >= rows_a_portion ||
            plan.portions.back().chunks.size() == most_chunks) {
            plan.portions.push_back({.rows_before = plan.rows});
        }
        plan.portions.back().chunks.push_back(next);
        plan.rows += session.sample_chunks()[next.index].rows;
    }
    return plan;
}

} // namespace memsample
