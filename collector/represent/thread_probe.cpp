#include "represent/thread_probe.hpp"

#include "represent/strip_choice.hpp"

#include <cmath>

namespace memsample {

ExpandedChunk::ExpandedChunk(Chunk packed, const SiteAccesses& sites, const SiteCodes& site_codes)
    : chunk(std::move(packed)), rows(chunk), sizes(rows.sizes(sites)) {
    codes.reserve(sizes.size());
    pcs.reserve(sizes.size());
    for (const TraceSite& site : rows.head.sites) {
        const SiteCode& code = site_codes.at(site.id);
        codes.push_back(code.code);
        pcs.push_back(site.code_base + code.offset);
    }
}

void ThreadProbe::add(ExpandedChunk expanded) {
    for (const TimeMark& mark : expanded.rows.head.marks) {
        const std::uint64_t row = rows_ + mark.row;
        const std::uint64_t elapsed = clock_.empty() ? 0 : mark.time - std::min(mark.time, last_time_);
        const std::uint64_t before = clock_.empty() ? 0 : clock_.back().second;
        clock_.emplace_back(row, before + (mark.lapse == Lapse::waited ? 0 : elapsed));
        last_time_ = mark.time;
    }
    survey(expanded);
    rows_ += expanded.rows.size();
    chunks_.push_back(std::move(expanded.chunk));
}

void ThreadProbe::survey(const ExpandedChunk& expanded) {
    const TraceRows& rows = expanded.rows;
    std::vector<std::uint32_t> distances(rows.size());
    const SurveyedRows surveyed{{rows.addresses, rows.numbers, expanded.sizes}, expanded.codes, distances};
    stack_.measure_all(surveyed.accesses, MissCurve::fewest_lines, distances);
    finder_.add(rows.head.sites, rows.numbers, rows.addresses);
    strips_.add(surveyed);
    markers_.add(surveyed, expanded.pcs);
}

double ThreadProbe::time_until(std::uint64_t row) const {
    const auto next = std::ranges::upper_bound(clock_, std::pair(row, UINT64_MAX));
    const auto [last_row, last_time] = next[-1];
    return static_cast<double>(last_time) + (next == clock_.end() ? 0
                                                                  : static_cast<double>(next->second - last_time) *
                                                                        ratio(row - last_row, next->first - last_row));
}

std::vector<WindowPlan> ThreadProbe::best_iterations(const Iterations& iterations, std::size_t most) const {
    // A clock is read about this often, and a window should take several readings.
    constexpr std::uint64_t fewest_rows = 50'000;
    const std::size_t group =
        std::clamp<std::size_t>(fewest_rows / iterations.usual_rows, 1, iterations.count() / 8 + 1);
    std::vector<WindowPlan> spans;
    std::vector<double> slowness;
    for (std::size_t index = 0; index + group <= iterations.count(); index += group) {
        const WindowPlan& span =
            spans.emplace_back(WindowPlan{iterations.starts[index], iterations.starts[index + group], group});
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
    std::vector<WindowPlan> best;
    for (const auto& [score, index] : ranked) {
        if (best.size() < most && score < ranked.front().first + clearly_slower) {
            best.push_back(spans[index]);
        }
    }
    std::ranges::sort(best, {}, &WindowPlan::begin);
    return best;
}

/// An inner repeat has a period too, so the iterations must account for all that the probe holds.
bool ThreadProbe::is_all_iterations(const Iterations& iterations, const RoutineLabels& labels) const {
    constexpr double most_left_out = 0.004;
    if (iterations.count() < 2) {
        return false;
    }
    const auto beyond_one = [&](std::uint64_t rows) { return rows - std::min(rows, iterations.usual_rows * 21 / 20); };
    std::uint64_t left_out = beyond_one(iterations.starts.front()) + beyond_one(rows_ - iterations.starts.back());
    for (std::size_t index = 0; index < iterations.count(); ++index) {
        left_out += iterations.is_usual(index) ? 0 : iterations.starts[index + 1] - iterations.starts[index];
    }
    const auto strip_at = [&](std::uint64_t row) {
        return labels.of_strips.begin() + static_cast<std::ptrdiff_t>(row / Strip::full_rows);
    };
    const auto middle = strip_at(iterations.starts[iterations.count() / 2]);
    for (std::size_t routine = 0; routine < labels.count; ++routine) {
        if (std::count(strip_at(iterations.starts.front()), middle, routine) == 0 ||
            std::count(middle, strip_at(iterations.starts.back()), routine) == 0) {
            left_out += Strip::full_rows * static_cast<std::uint64_t>(std::ranges::count(labels.of_strips, routine));
        }
    }
    return ratio(left_out, rows_) <= most_left_out;
}

/// None if the quickest iterations miss otherwise than the rest do.
std::vector<WindowPlan> ThreadProbe::plan_iterations(const Iterations& iterations, std::size_t most) const {
    constexpr double most_error = 0.003;
    // A strip at the end of an iteration is partly the next one's.
    constexpr double error_of_an_edge = 0.05 * Strip::full_rows;
    std::vector<WindowPlan> plans = best_iterations(iterations, most);
    std::uint64_t kept = 0;
    std::ranges::for_each(plans, [&](const WindowPlan& plan) { kept += plan.end - plan.begin; });
    MissCurve curve;
    for (WindowPlan& plan : plans) {
        plan.native_share = ratio(plan.end - plan.begin, kept);
        plan.traced_rows = plan.native_share * static_cast<double>(rows_);
        curve.add(strips_.curve_of(plan.begin, plan.end), plan.native_share);
    }
    const double error = curve.distance_to(strips_.curve_of(iterations.starts[1], iterations.starts.back()));
    return error <= most_error + ratio(error_of_an_edge * static_cast<double>(plans.size()), kept)
               ? plans
               : std::vector<WindowPlan>();
}

std::vector<WindowPlan> ThreadProbe::plan_strips(const RoutineLabels& labels, const Routines& routines,
                                                 const PlanLimits& limits) const {
    std::vector<WindowPlan> plans;
    const auto add_plan = [&](const ChosenStrip& strip, std::size_t routine, double traced_rows, double native_share) {
        const std::uint64_t begin = strip.index * Strip::full_rows;
        plans.push_back({begin, begin + strips_.all()[strip.index].rows, 0, routine, traced_rows, native_share});
    };
    const std::size_t most = std::max<std::size_t>(limits.strips / std::min<std::size_t>(labels.count, 4), 1);
    for (std::size_t number = 0; number < labels.count; ++number) {
        const Routine& routine = routines.all()[number];
        std::uint64_t typical_rows = 0;
        for (const std::size_t index : routine.typical_strips) {
            typical_rows += strips_.all()[index].rows;
        }
        // Only at the thread's start were the caches as cold as the probe found them.
        if (limits.starts_with_thread) {
            std::vector<std::size_t> others;
            for (std::size_t index = 0; index < labels.of_strips.size(); ++index) {
                if (labels.of_strips[index] == number && !std::ranges::binary_search(routine.typical_strips, index)) {
                    others.push_back(index);
                }
            }
            for (const ChosenStrip& strip : choose_strips(strips_, others, most / 2)) {
                add_plan(strip, number, static_cast<double>(strip.rows), 0);
            }
        }
        const auto traced_rows = static_cast<double>(limits.starts_with_thread ? typical_rows : routine.rows);
        for (const ChosenStrip& strip : choose_strips(strips_, routine.typical_strips, most)) {
            const double share = ratio(strip.rows, typical_rows);
            add_plan(strip, number, share * traced_rows, share);
        }
    }
    std::ranges::sort(plans, {}, &WindowPlan::begin);
    return plans;
}

Routines ThreadProbe::routines_of(const RoutineLabels& labels) const {
    std::vector<double> times;
    times.reserve(strips_.all().size());
    for (std::uint64_t row = 0; const Strip& strip : strips_.all()) {
        times.push_back(ratio(time_until(row + strip.rows) - time_until(row), strip.rows));
        row += strip.rows;
    }
    return {strips_, labels, markers_, times};
}

Routines ThreadProbe::routines() const {
    RoutineLabels labels = label_routines(strips_);
    if (is_all_iterations(iterations(), labels)) {
        labels = {std::vector<std::uint8_t>(labels.of_strips.size()), 1};
    }
    return routines_of(labels);
}

ThreadPlan ThreadProbe::plan(const PlanLimits& limits) const {
    const RoutineLabels labels = label_routines(strips_);
    // The program's start is in a probe that starts with the thread, and a few iterations would leave it out.
    if (const Iterations found = iterations(); !limits.starts_with_thread && is_all_iterations(found, labels)) {
        if (std::vector<WindowPlan> windows = plan_iterations(found, limits.iterations); !windows.empty()) {
            const RoutineLabels as_one{std::vector<std::uint8_t>(labels.of_strips.size()), 1};
            ThreadPlan plan{routines_of(as_one), std::move(windows)};
            plan.routines.describe_by_iterations(strips_, found.starts[1], found.starts.back());
            return plan;
        }
    }
    ThreadPlan plan{routines_of(labels)};
    plan.windows = plan_strips(labels, plan.routines, limits);
    return plan;
}

} // namespace memsample
