#include "represent/window_cutter.hpp"

#include "locality/distance_counter.hpp"

#include <algorithm>
#include <map>

namespace memsample {
namespace {

/// Brings the stack up to date with some rows. It returns their distances, of which the short ones may be 0.
std::vector<std::uint32_t> pass_over(const TraceRows& rows, std::size_t begin, std::size_t end, DistanceCounter& stack,
                                     const SiteAccesses& sites) {
    constexpr std::uint64_t longest_round = 4096;
    const std::vector<std::uint16_t> sizes = rows.sizes(sites);
    std::vector<std::uint32_t> distances(end - begin);
    stack.measure_all({std::span(rows.addresses).subspan(begin), std::span(rows.numbers).subspan(begin), sizes},
                      longest_round, distances);
    return distances;
}

/// Builds one window from the chunks that it spans. Beside the probe's own LRU stack it keeps the one that a reader
/// will have, to know for which accesses the reader will need the true distance.
class WindowCutter {
public:
    WindowCutter(Id id, std::optional<std::uint64_t> unseen_distance)
        : window_{{.id = id}}, unseen_distance_(unseen_distance) {}

    void add(const TraceRows& rows, std::size_t begin, std::size_t end, DistanceCounter& whole,
             const SiteAccesses& sites) {
        DetailWindow& row = window_.row;
        row.seen_lines = row.rows == 0 ? whole.lines() : row.seen_lines;
        std::map<Id, DistanceHistogram> first_touches;
        const std::vector<std::uint32_t> own_distances = pass_over(rows, begin, end, own_, sites);
        // The other accesses only reorder the lines that the window has met, which changes none of these distances.
        for (std::size_t index = begin; index < end; ++index) {
            if (own_distances[index - begin] != DistanceCounter::first_touch) {
                continue;
            }
            const Id site = rows.head.sites[rows.numbers[index]].id;
            const std::uint64_t distance = whole.measure(rows.addresses[index], sites[site].size);
            if (distance == Distance::infinite && unseen_distance_) {
                ++row.unseen;
                first_touches[site].add(std::max(*unseen_distance_, whole.lines()));
            } else {
                first_touches[site].add(distance);
            }
        }
        TraceEncoder encoder = rows.excerpt(begin, end);
        encoder.head().window = row.id;
        for (auto& [site, distances] : first_touches) {
            if (!distances.counts().empty()) {
                encoder.head().first_touches.push_back({site, std::move(distances)});
            }
        }
        const ChunkEntry& entry = window_.chunks.emplace_back(encoder.finish()).entry;
        row.stream = rows.head.stream;
        row.thread = rows.head.thread;
        row.start = window_.chunks.front().entry.first_time;
        row.end = entry.last_time;
        row.rows += entry.rows;
    }

    CutWindow take() { return std::move(window_); }

private:
    CutWindow window_;
    std::optional<std::uint64_t> unseen_distance_;
    DistanceCounter own_;
};

} // namespace

std::vector<CutWindow> cut_windows(const std::vector<Chunk>& chunks, const std::vector<WindowPlan>& plans, Id first_id,
                                   std::optional<std::uint64_t> unseen_distance, const SiteAccesses& sites,
                                   const std::function<void()>& give_way) {
    std::vector<CutWindow> windows;
    DistanceCounter whole;
    std::optional<WindowCutter> cutter;
    std::uint64_t first = 0;
    for (auto chunk = chunks.begin(); windows.size() < plans.size(); first += chunk++->entry.rows) {
        give_way();
        const TraceRows rows(*chunk);
        for (std::size_t row = 0; row < rows.size() && windows.size() < plans.size();) {
            const WindowPlan& plan = plans[windows.size()];
            if (first + row < plan.begin) {
                const std::size_t end = std::min(plan.begin - first, rows.size());
                pass_over(rows, std::exchange(row, end), end, whole, sites);
                continue;
            }
            if (!cutter) {
                cutter.emplace(first_id + windows.size(), unseen_distance);
            }
            const std::size_t end = std::min(plan.end - first, rows.size());
            cutter->add(rows, row, end, whole, sites);
            if (windows.size() + 1 < plans.size()) {
                pass_over(rows, row, end, whole, sites);
            }
            row = end;
            if (first + end == plan.end) {
                windows.push_back(std::exchange(cutter, std::nullopt)->take());
                windows.back().row.iterations = plan.iterations;
            }
        }
    }
    return windows;
}

} // namespace memsample
