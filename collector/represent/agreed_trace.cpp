#include "represent/agreed_trace.hpp"

#include "codec/trace_decoder.hpp"
#include "represent/strip_choice.hpp"
#include "represent/thread_probe.hpp"

#include <numeric>

namespace memsample {
namespace {

/// Times are measured only at marks, so this may be off by a part of the rows between two of them.
std::uint64_t rows_before_time(const std::vector<Chunk>& chunks, std::uint64_t time) {
    std::uint64_t rows = 0;
    for (const Chunk& chunk : chunks) {
        if (chunk.entry.last_time <= time) {
            rows += chunk.entry.rows;
            continue;
        }
        const TraceDecoder decoder(chunk.payload, chunk.entry.rows);
        std::uint64_t low = 0;
        for (std::uint64_t high = chunk.entry.rows; low < high;) {
            if (const std::uint64_t middle = (low + high) / 2; decoder.head().time_at(middle) <= time) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return rows + low;
    }
    return rows;
}

/// The time between marks that have rows between them, which leaves out the waits for the recorder.
std::uint64_t time_at_work(const std::vector<Chunk>& chunks) {
    std::uint64_t time = 0;
    for (const Chunk& chunk : chunks) {
        const TraceDecoder decoder(chunk.payload, chunk.entry.rows);
        const std::vector<TimeMark>& marks = decoder.head().marks;
        for (std::size_t index = 1; index < marks.size(); ++index) {
            const TimeMark& before = marks[index - 1];
            time += marks[index].row > before.row ? marks[index].time - std::min(marks[index].time, before.time) : 0;
        }
    }
    return time;
}

std::uint64_t bytes_from(const std::vector<Chunk>& chunks, std::uint64_t first_row) {
    std::uint64_t bytes = 0;
    for (std::uint64_t end = 0; const Chunk& chunk : chunks) {
        end += chunk.entry.rows;
        bytes += chunk.payload.size() * std::min<std::uint64_t>(end - std::min(end, first_row), chunk.entry.rows) /
                 std::max(chunk.entry.rows, 1U);
    }
    return bytes;
}

/// Of the rows from `begin` on.
std::vector<WindowPlan> plan_best_strips(const std::vector<Chunk>& chunks, std::uint64_t begin,
                                         const AgreedTrace::Request& request) {
    constexpr std::size_t most_strips = 12;
    ThreadProbe probe;
    for (const Chunk& chunk : chunks) {
        probe.add({chunk, request.sites, request.codes});
    }
    const std::vector<Strip>& strips = probe.strips().all();
    std::vector<std::size_t> members(strips.size() - begin / Strip::full_rows);
    std::iota(members.begin(), members.end(), begin / Strip::full_rows);
    const std::uint64_t rows = probe.rows() - members.front() * Strip::full_rows;
    std::vector<WindowPlan> plans;
    plans.reserve(most_strips);
    for (const ChosenStrip& strip : choose_strips(probe.strips(), members, most_strips)) {
        const std::uint64_t first = strip.index * Strip::full_rows;
        plans.push_back(
            {.begin = first, .end = first + strips[strip.index].rows, .native_share = ratio(strip.rows, rows)});
    }
    std::ranges::sort(plans, {}, &WindowPlan::begin);
    return plans;
}

} // namespace

void AgreedTrace::add(Chunk chunk, Id thread) {
    rows_ += chunk.entry.rows;
    bytes_ += chunk.payload.size();
    threads_[thread].rows += chunk.entry.rows;
    threads_[thread].chunks.push_back(std::move(chunk));
}

bool AgreedTrace::is_full() const {
    constexpr std::uint64_t most_rows = 300'000'000;
    return rows_ >= most_rows || bytes_ >= 64 * mib;
}

double AgreedTrace::estimate_steps(const Request& request) const {
    constexpr double native_speedup = 2;
    std::uint64_t traced_time = 0;
    for (const auto& [id, thread] : threads_) {
        traced_time += time_at_work(thread.chunks);
    }
    return ratio(traced_time, native_speedup * request.step_time);
}

AgreedTrace::Cut AgreedTrace::cut(const Request& request) const {
    constexpr std::uint64_t most_bytes_whole = 256 * kib;
    constexpr double doubt_of_estimate = 3;
    // Of a trace that was cut short, the first quarter of the rows gives the others a past.
    const double steps = is_cut_short_ ? 0.75 * estimate_steps(request) : static_cast<double>(request.steps);
    const double iterations = steps * ratio(request.window.iterations, request.steps);
    Cut cut;
    for (const auto& [id, thread] : threads_) {
        const std::uint64_t begin =
            is_cut_short_ ? thread.rows / 4 : rows_before_time(thread.chunks, request.window.start);
        if (begin == thread.rows) {
            continue;
        }
        const std::vector<WindowPlan> plans =
            is_cut_short_ || bytes_from(thread.chunks, begin) > most_bytes_whole
                ? plan_best_strips(thread.chunks, begin, request)
                : std::vector<WindowPlan>{
                      {.begin = begin, .end = thread.rows, .iterations = request.window.iterations, .native_share = 1}};
        const Id first_id = request.first_id + static_cast<Id>(cut.pieces.size());
        std::vector<CutWindow> windows = cut_windows(thread.chunks, plans, first_id, Distance::infinite, request.sites);
        for (std::size_t index = 0; index < windows.size(); ++index) {
            windows[index].row.iterations = plans[index].iterations;
            cut.pieces.push_back({.row = windows[index].row,
                                  .rows_a_step = plans[index].native_share * ratio(thread.rows - begin, steps),
                                  .doubt = is_cut_short_ ? doubt_of_estimate : 1,
                                  .unseen_share = 1 - std::min(iterations, 1.0)});
            std::ranges::move(windows[index].chunks, std::back_inserter(cut.chunks));
        }
    }
    return cut;
}

} // namespace memsample
