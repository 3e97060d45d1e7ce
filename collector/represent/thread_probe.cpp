#include "represent/thread_probe.hpp"

#include "codec/trace_decoder.hpp"
#include "locality/distance_counter.hpp"
#include "support/hash.hpp"

#include <cmath>
#include <map>

namespace memsample {
namespace {

/// Builds one window from the chunks that it spans. Beside the probe's own LRU stack it keeps the one that a reader
/// will have, to know for which accesses the reader will need the true distance.
class WindowCutter {
public:
    explicit WindowCutter(Id id) : window_{{.id = id}} {}

    void add(const TraceRows& rows, std::size_t begin, std::size_t end, DistanceCounter& whole,
             const SiteAccesses& sites) {
        DetailWindow& row = window_.row;
        row.seen_lines = row.rows == 0 ? whole.lines() : row.seen_lines;
        std::map<Id, DistanceHistogram> first_touches;
        for (std::size_t index = begin; index < end; ++index) {
            const Id site = rows.head.sites[rows.numbers[index]].id;
            const std::uint64_t distance = whole.measure(rows.addresses[index], sites[site].size);
            const std::uint64_t lines_before = own_.lines();
            own_.touch(rows.addresses[index], sites[site].size);
            if (own_.lines() != lines_before) {
                first_touches[site].add(distance);
                row.unseen += distance == Distance::infinite ? 1 : 0;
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
    DistanceCounter own_;
};

} // namespace

void ThreadProbe::add(Chunk chunk) {
    const TraceDecoder decoder(chunk.payload, chunk.entry.rows);
    for (const TimeMark& mark : decoder.head().marks) {
        const std::uint64_t row = rows_ + mark.row;
        const std::uint64_t elapsed = clock_.empty() ? 0 : mark.time - std::min(mark.time, last_time_);
        const std::uint64_t before = clock_.empty() ? 0 : clock_.back().second;
        busy_time_ += !clock_.empty() && row > clock_.back().first ? elapsed : 0;
        clock_.emplace_back(row, before + (mark.lapse == Lapse::waited ? 0 : elapsed));
        last_time_ = mark.time;
    }
    finder_.add(chunk);
    rows_ += chunk.entry.rows;
    chunks_.push_back(std::move(chunk));
}

double ThreadProbe::time_until(std::uint64_t row) const {
    const auto next = std::ranges::upper_bound(clock_, std::pair(row, UINT64_MAX));
    const auto [last_row, last_time] = next[-1];
    return static_cast<double>(last_time) + (next == clock_.end() ? 0
                                                                  : static_cast<double>(next->second - last_time) *
                                                                        ratio(row - last_row, next->first - last_row));
}

Marker ThreadProbe::marker(const Iterations& iterations, const SiteAccesses& sites) const {
    std::size_t chosen = iterations.count() - 1;
    while (chosen > 0 && !iterations.is_usual(chosen)) {
        --chosen;
    }
    const std::uint64_t begin = iterations.starts[chosen];
    const std::uint64_t end = iterations.starts[chosen + 1];
    std::vector<Marker> markers;
    for (const std::uint64_t address : iterations.markers) {
        markers.push_back({address});
    }
    for (std::uint64_t first = 0; const Chunk& chunk : chunks_) {
        if (first < end && first + chunk.entry.rows > begin) {
            const TraceRows rows(chunk);
            for (std::size_t row = std::max(begin, first) - first; row < std::min(end - first, rows.size()); ++row) {
                const std::uint16_t size = sites[rows.head.sites[rows.numbers[row]].id].size;
                for (Marker& candidate : markers) {
                    candidate.touches += candidate.address - rows.addresses[row] < size ? 1 : 0;
                }
            }
        }
        first += chunk.entry.rows;
    }
    return std::ranges::min(markers, {}, [](const Marker& candidate) { return candidate.touches - 1; });
}

std::vector<ThreadProbe::Span> ThreadProbe::best_iterations(const Iterations& iterations, std::size_t most) const {
    // A clock is read about this often, and a window should take several readings.
    constexpr std::uint64_t fewest_rows = 50'000;
    const std::size_t group =
        std::clamp<std::size_t>(fewest_rows / iterations.usual_rows, 1, iterations.count() / 8 + 1);
    std::vector<Span> spans;
    std::vector<double> slowness;
    for (std::size_t index = 0; index + group <= iterations.count(); index += group) {
        const Span& span = spans.emplace_back(Span{iterations.starts[index], iterations.starts[index + group], group});
        const double size = std::abs(std::log(ratio(span.end - span.begin, group * iterations.usual_rows)));
        slowness.push_back(std::log(time_until(span.end) - time_until(span.begin) + 1) + 4 * size);
    }
    // The program's own iterations may start elsewhere, so a slow neighbour counts too. The first has no past.
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t index = 1; index < spans.size(); ++index) {
        const double beside = std::max(slowness[index - 1], slowness[std::min(index + 1, spans.size() - 1)]);
        ranked.emplace_back(slowness[index] + std::min(std::max(beside - slowness[index], 0.0) / 4, 0.1), index);
    }
    std::ranges::sort(ranked);
    constexpr double clearly_slower = 0.3;
    std::vector<Span> best;
    for (const auto& [score, index] : ranked) {
        if (best.size() < most && score < ranked.front().first + clearly_slower) {
            best.push_back(spans[index]);
        }
    }
    std::ranges::sort(best, {}, &Span::begin);
    return best;
}

std::vector<ThreadProbe::Span> ThreadProbe::even_slices(bool starts_with_thread) const {
    constexpr std::uint64_t slice_rows = 16'384;
    constexpr std::uint64_t rows_for_a_slice = 48 * slice_rows;
    constexpr std::uint64_t most_slices = 16;
    if (rows_ <= 2 * slice_rows) {
        return {{0, rows_}};
    }
    const std::uint64_t first = starts_with_thread ? 0 : rows_ / 4;
    const std::uint64_t count = std::clamp<std::uint64_t>(rows_ / rows_for_a_slice, 2, most_slices);
    const std::uint64_t stride = (rows_ - first) / count;
    const std::uint64_t length = std::min(slice_rows, stride / 2);
    std::vector<Span> spans;
    for (std::uint64_t index = 0; index < count; ++index) {
        // At even steps they could all meet the same part of a loop.
        const std::uint64_t begin = first + index * stride + scramble(rows_ + index) % (stride - length);
        spans.push_back({begin, begin + length});
    }
    return spans;
}

std::vector<CutWindow> ThreadProbe::cut(const Iterations& iterations, std::size_t most, bool starts_with_thread,
                                        Id first_id, const SiteAccesses& sites) const {
    std::vector<Span> spans = iterations.count() >= 2 ? best_iterations(iterations, most) : std::vector<Span>();
    if (spans.empty()) {
        spans = even_slices(starts_with_thread);
    }
    std::vector<CutWindow> windows;
    DistanceCounter whole;
    std::optional<WindowCutter> cutter;
    std::uint64_t first = 0;
    for (auto chunk = chunks_.begin(); windows.size() < spans.size(); first += chunk++->entry.rows) {
        const TraceRows rows(*chunk);
        for (std::size_t row = 0; row < rows.size() && windows.size() < spans.size();) {
            const Span& span = spans[windows.size()];
            for (; row < rows.size() && first + row < span.begin; ++row) {
                whole.touch(rows.addresses[row], sites[rows.head.sites[rows.numbers[row]].id].size);
            }
            if (row == rows.size()) {
                break;
            }
            if (!cutter) {
                cutter.emplace(first_id + windows.size());
            }
            const std::size_t end = std::min(span.end - first, rows.size());
            cutter->add(rows, std::exchange(row, end), end, whole, sites);
            if (first + end == span.end) {
                windows.push_back(std::exchange(cutter, std::nullopt)->take());
                windows.back().row.iterations = span.iterations;
                windows.back().row.unseen = starts_with_thread ? 0 : windows.back().row.unseen;
            }
        }
    }
    return windows;
}

} // namespace memsample
