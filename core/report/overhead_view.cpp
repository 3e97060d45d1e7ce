#include "report/overhead_view.hpp"

#include "analysis/overhead.hpp"
#include "analysis/summary.hpp"
#include "report/views.hpp"

#include <cmath>

namespace memsample {
namespace {

bool is_hidden_by_noise(const ModeCost& cost) {
    return cost.slowdown.low.value_or(0) <= 1 && cost.slowdown.high.value_or(1) >= 1;
}

std::string slowdown_text(const ModeCost& cost) {
    const auto change = [](double factor) { return fmt::format("{:+.1f}%", 100 * (factor - 1)); };
    const std::string mode = cost.mode == "default" ? "recording with the defaults" : "the mode " + cost.mode;
    if (!cost.slowdown.low || !cost.slowdown.high) {
        return fmt::format("{} changed the time by {} in a single run, which can't be told from noise.", mode,
                           change(cost.slowdown.value));
    }
    const std::string range = change(*cost.slowdown.low) + " to " + change(*cost.slowdown.high);
    return is_hidden_by_noise(cost)
               ? fmt::format("noise hides the cost of {}: its 95% range is {}. More runs would narrow that.", mode,
                             range)
               : fmt::format("{} changes the time by {} (95% range {}).", mode, change(cost.slowdown.value), range);
}

} // namespace

std::string overhead_sentence(const Tables& tables) {
    std::vector<ModeCost> costs = compare_modes(tables.trials);
    const auto native = std::ranges::find(costs, native_mode, &ModeCost::mode);
    if (native == costs.end()) {
        const auto estimate = tables.ending ? estimated_cost(*tables.ending) : std::nullopt;
        return estimate
                   ? fmt::format("Against the program alone, this recording added an estimated {} to its CPU time. "
                                 "That was worked out from what a sample costs, and not measured.",
                                 format_percent(*estimate))
                   : "What this recording added to the program's time is not known.";
    }
    const std::string baseline =
        fmt::format("Against the program alone (native, {}), ", format_seconds(native->seconds.mean));
    std::erase_if(costs, [](const ModeCost& cost) { return cost.runs == 0 || cost.mode == native_mode; });
    if (costs.empty()) {
        return baseline + "no other mode ran to the same end.";
    }
    const auto usual = std::ranges::find(costs, "default", &ModeCost::mode);
    return baseline + slowdown_text(usual != costs.end() ? *usual : costs.front());
}

Report overhead_view(const Profile& profile, const Query& /*query*/, const Job& /*job*/) {
    const Tables& tables = profile.tables();
    const std::vector<ModeCost> costs = compare_modes(tables.trials);
    Report report{.title = "Overhead"};
    report.table = Table::of(costs, [](Table& table, const ModeCost& cost) {
        const bool ran = cost.runs > 0;
        const auto whole = [&](double value) {
            return known_if(ran, static_cast<std::uint64_t>(std::min(std::round(value), 0x1p63)));
        };
        table.put("mode", "mode", Style::text, cost.mode);
        table.put("slowdown", "slowdown", Style::factor, known_if(ran, cost.slowdown.value));
        table.put("slowdown_low", "95% from", Style::factor,
                  known_if(cost.slowdown.low.has_value(), cost.slowdown.low.value_or(0)));
        table.put("slowdown_high", "to", Style::factor,
                  known_if(cost.slowdown.high.has_value(), cost.slowdown.high.value_or(0)));
        table.put("time_s", "time", Style::seconds, known_if(ran, cost.seconds.mean));
        table.put("file_bytes", "file", Style::bytes, whole(cost.file_bytes.mean));
        table.put("peak_rss_bytes", "peak memory", Style::bytes, whole(cost.peak_rss.mean));
        table.put("source", "source", Style::text, known(cost.source ? name_of(*cost.source) : ""));
        table.put("rate_hz", "samples/s", Style::count,
                  known_if(cost.source && !traits_of(*cost.source).has_distances, cost.rate));
        table.put("runs", "runs", Style::count, cost.runs);
    });
    const auto estimate = tables.ending ? estimated_cost(*tables.ending) : std::nullopt;
    report.facts.put("estimated_cost", costs.empty() ? "this recording's cost (estimated)" : "", Style::share,
                     known_if(estimate.has_value(), estimate.value_or(0)));
    for (const ModeCost& cost : costs) {
        if (cost.failed > 0) {
            report.notes.push_back(fmt::format("{} runs of {} did not exit as the native run did, and are left out.",
                                               cost.failed, cost.mode));
        }
    }
    report.notes.emplace_back(
        costs.empty()
            ? "This session holds no comparison. `memsample overhead -- COMMAND` measures one."
            : "Slowdown is the geometric mean of each run's time over its round's native time, start-up included. "
              "Peak memory is that of the largest single process.");
    return report;
}

} // namespace memsample
