#include "cli/console_listener.hpp"

#include "analysis/findings.hpp"
#include "cli/session_options.hpp"

namespace memsample {
namespace {

void explain_emptiness(const RecordOutcome& outcome) {
    const WrittenTotals& totals = outcome.totals;
    if (outcome.exact_source == Source::trace) {
        say("no access was stored; was the chosen code or data reached?");
    } else if (totals.samples + totals.lost + totals.dropped == 0) {
        say(why_no_samples(outcome.ending, outcome.was_paused));
    } else if (totals.with_address == 0) {
        say("no sample has a data address; `memsample doctor --self-test` tells whether the source gives any");
    }
}

} // namespace

void ConsoleListener::started(const std::string& explanation) {
    if (!quiet_) {
        say(explanation);
    }
}

void ConsoleListener::naming(double fraction) {
    if (!progress_ && !quiet_) {
        progress_.emplace("memsample: looking up names (Ctrl-C leaves the rest out)");
    }
    if (progress_) {
        progress_->show(fraction);
    }
}

void ConsoleListener::rotated(const std::filesystem::path& path, const WrittenTotals& totals) {
    if (!quiet_ || totals.lost > 0 || totals.cut != CutReason::none) {
        say(fmt::format("{}: {}{}", path.string(), totals_text(totals),
                        totals.cut != CutReason::none ? "; cut short" : ""));
    }
}

void ConsoleListener::finished(const RecordOutcome& outcome) {
    progress_.reset();
    const WrittenTotals& totals = outcome.totals;
    if (totals.cut != CutReason::none) {
        say(fmt::format("the recording was cut short ({}), and {} samples were not stored",
                        totals.cut == CutReason::size_limit ? "--max-size was reached" : errno_text(totals.write_error),
                        format_count(totals.dropped)));
    }
    if (outcome.lost_heap_events > 0) {
        say(lost_heap_text(outcome.lost_heap_events));
    }
    if (quiet_) {
        if (totals.lost > 0) {
            say(fmt::format("{} records were lost", format_count(totals.lost)));
        }
        return;
    }
    const auto cost = estimated_cost(outcome.ending);
    const std::string recorder_time = format_seconds(to_seconds(outcome.ending.recorder_time));
    if (outcome.exact_source == Source::trace) {
        say(fmt::format("{} accesses {}, {}; {} of recorder CPU", format_count(totals.accesses),
                        outcome.representation.windows > 0 ? "kept" : "traced", format_size(totals.file_size),
                        recorder_time));
    } else {
        const std::string bursts = outcome.exact_source
                                       ? fmt::format("{} accesses from {} bursts, ", format_count(totals.burst_samples),
                                                     format_count(outcome.bursts))
                                       : "";
        say(fmt::format("{}{}{}; {}{} of recorder CPU", bursts, totals_text(totals),
                        outcome.files > 1 ? fmt::format(" in {} files", outcome.files) : "",
                        cost ? fmt::format("estimated cost {}, and ", format_percent(*cost)) : "", recorder_time));
    }
    if (const Representation& kept = outcome.representation; kept.windows > 0) {
        say(fmt::format("kept in full: {} window{} of {} phase{}{}", kept.windows, kept.windows == 1 ? "" : "s",
                        kept.behaviours, kept.behaviours == 1 ? "" : "s",
                        kept.accesses > 0 ? fmt::format(", standing for about {} accesses", format_count(kept.accesses))
                                          : ""));
    }
    for (const Untraced& untraced : outcome.untraced) {
        say(untraced_text(untraced, outcome.exact_source.has_value()));
    }
    if (outcome.exact_source == Source::bursts && outcome.bursts == 0) {
        say("there was no burst, as no thread with the agent ran for long enough; --trace suits short programs");
    }
    if (totals.accesses + totals.burst_samples == 0 && !outcome.discards_trace) {
        explain_emptiness(outcome);
    }
    say("open it with: " + report_command_for(outcome.path));
}

} // namespace memsample
