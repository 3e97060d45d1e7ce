#include "report/try_view.hpp"

#include "report/views.hpp"
#include "stats/stopping_rule.hpp"

namespace memsample {
namespace {

bool has_gain(const ExperimentResult& result) {
    return result.measured && result.measured->speedup.low.value_or(0) > 1;
}

/// Scripts go by this word.
const char* result_word(const ExperimentResult& result) {
    if (result.measured) {
        if (!is_significant(result.measured->speedup)) {
            // The remark of a timed change tells of programs that it could not reach.
            return result.experiment.remark.empty() ? "no gain" : "partly applied";
        }
        return has_gain(result) ? "gain" : "loss";
    }
    switch (result.experiment.end) {
    case ExperimentEnd::not_applied:
        return "not applied";
    case ExperimentEnd::failed:
        return "failed";
    default:
        return "not run";
    }
}

std::string growth_text(std::uint64_t before, std::uint64_t after) {
    return after >= before ? "+" + format_size(after - before) : "-" + format_size(before - after);
}

void put_result(Table& table, const ExperimentResult& result) {
    const Experiment& experiment = result.experiment;
    const Measured measured = result.measured.value_or(Measured{});
    const auto if_measured = [&result](auto value) { return known_if(result.measured.has_value(), value); };
    table.put("change", "change", Style::text, experiment.change);
    table.put("result", "result", Style::text, result_word(result));
    table.put("speedup", "speed-up", Style::factor, if_measured(measured.speedup.value));
    table.put("speedup_low", "95% from", Style::factor, if_measured(measured.speedup.low.value_or(0)));
    table.put("speedup_high", "to", Style::factor, if_measured(measured.speedup.high.value_or(0)));
    table.put("significant", "", Style::text, if_measured(is_significant(measured.speedup)));
    table.put("pairs", "pairs", Style::count, if_measured(measured.pairs));
    table.put("time_s", "time", Style::seconds, if_measured(measured.changed_seconds));
    table.put("control_time_s", "", Style::seconds, if_measured(measured.control_seconds));
    table.put("peak_rss_bytes", "peak memory", Style::bytes, if_measured(measured.changed_peak_bytes));
    table.put("control_peak_rss_bytes", "", Style::bytes, if_measured(measured.control_peak_bytes));
    table.put("", "by", Style::amount,
              if_measured(growth_text(measured.control_peak_bytes, measured.changed_peak_bytes)));
    table.put("same_output", "same output", Style::text,
              known_if(experiment.sameness != Sameness::unknown, experiment.sameness == Sameness::same));
    table.put("remark", "", Style::text, known(experiment.remark));
    table.put("recipe", "", Style::text, known(experiment.recipe));
}

/// What the row leaves unsaid; empty if nothing.
std::string comment_on(const ExperimentResult& result) {
    constexpr double gain_worth_having = 1.1;
    std::vector<std::string> sentences;
    if (!result.experiment.remark.empty()) {
        sentences.push_back(result.experiment.remark);
    }
    if (!result.measured) {
        return join(sentences, " ");
    }
    const MeanRatio& speedup = result.measured->speedup;
    if (result.experiment.sameness == Sameness::different) {
        sentences.emplace_back("The output changed, so check that the program did the same work.");
    }
    if (has_gain(result)) {
        sentences.push_back(result.experiment.recipe);
    } else if (!is_significant(speedup) && speedup.high.value_or(0) > gain_worth_having) {
        sentences.emplace_back("The runs vary too much to rule a gain out; more --runs would narrow the interval.");
    }
    return join(sentences, " ");
}

} // namespace

Report try_report(const std::vector<ExperimentResult>& results) {
    Report report{.view = "try", .title = "Changes, measured", .table = Table::of(results, put_result)};
    for (const ExperimentResult& result : results) {
        if (const std::string comment = comment_on(result); !comment.empty()) {
            report.notes.push_back(result.experiment.change + ": " + comment);
        }
    }
    if (std::ranges::any_of(results, [](const ExperimentResult& result) {
            return result.measured && result.experiment.sameness == Sameness::unknown;
        })) {
        report.notes.emplace_back("The command's output varies from run to run by itself, so it can't be compared.");
    }
    return report;
}

std::string try_sentence(const std::vector<ExperimentResult>& results) {
    const auto best = std::ranges::max_element(results, {}, [](const ExperimentResult& result) {
        return std::pair(has_gain(result), result.measured ? result.measured->speedup.value : 0);
    });
    if (best == results.end() || !best->measured) {
        return "No change could be measured.";
    }
    const MeanRatio& speedup = best->measured->speedup;
    const std::string range =
        fmt::format("95% range {:.2f} to {:.2f}", speedup.low.value_or(0), speedup.high.value_or(0));
    const std::string baseline =
        fmt::format("Against the unchanged program ({})", format_seconds(best->measured->control_seconds));
    if (has_gain(*best)) {
        return fmt::format("{}, {} makes it {:.2f} times as fast ({}).", baseline, best->experiment.change,
                           speedup.value, range);
    }
    return fmt::format("{}, no change gains more than noise. The best is {}, at {:.2f} times its speed ({}).", baseline,
                       best->experiment.change, speedup.value, range);
}

Report try_view(const Profile& profile, const Query& /*query*/, const Job& /*job*/) {
    const Tables& tables = profile.tables();
    Report report = try_report(results_of({tables.experiments.begin(), tables.experiments.end()}, tables.timed_pairs));
    if (report.table.rows.empty()) {
        report.notes.emplace_back("This session holds no experiment. `memsample try -o FILE -- COMMAND` saves some.");
    }
    return report;
}

} // namespace memsample
