#include "cli/console_listener.hpp"

#include "analysis/summary.hpp"
#include "cli/session_options.hpp"
#include "os/clock.hpp"
#include "report/blind_spot_words.hpp"

#include <unistd.h>

namespace memsample {

void ConsoleListener::tell(std::string_view message) {
    if (inherited_) {
        inherited_->reopen_stderr();
    }
    say(message);
}

void ConsoleListener::explain_emptiness(const RecordOutcome& outcome) {
    const WrittenTotals& totals = outcome.totals;
    if (outcome.exact_source == Source::trace) {
        tell("no access was stored; was the chosen code or data reached?");
    } else if (totals.samples + totals.lost + totals.dropped == 0) {
        tell(why_no_samples(outcome.ending, outcome.was_paused));
    } else if (totals.with_address == 0) {
        tell("no sample has a data address; `memsample doctor --self-test` tells whether the source gives any");
    }
}

void ConsoleListener::started(const std::string& explanation) {
    if (!quiet_) {
        tell(explanation);
    }
}

void ConsoleListener::tracing(std::uint64_t elapsed, const WrittenTotals& totals) {
    // The terminal is the program's, so these are whole lines, and nothing is drawn over or wiped.
    if (!quiet_) {
        tell(fmt::format("after {}: {} accesses traced so far, {}", format_seconds(to_seconds(elapsed)),
                         format_count(totals.accesses), format_size(totals.file_size)));
    }
}

void ConsoleListener::finishing(std::string_view activity, double fraction) {
    constexpr std::uint64_t first_delay = 700 * millisecond;
    constexpr std::uint64_t line_interval = 5 * second;
    if (next_progress_at_ == 0) {
        next_progress_at_ = now() + first_delay;
    }
    if (now() < next_progress_at_) {
        return;
    }
    const bool is_new = std::exchange(activity_, activity) != activity;
    if (::isatty(STDERR_FILENO) != 0) {
        // It is wiped afterwards, so it is shown even with --quiet.
        if (is_new) {
            progress_.emplace(fmt::format("memsample: {} (Ctrl-C leaves the rest out)", activity), 0);
        }
        progress_->show(fraction);
    } else if (!quiet_) {
        next_progress_at_ = now() + line_interval;
        tell(fmt::format("{}, {:.0f}% done; SIGINT or SIGTERM leaves the rest out", activity, 100 * fraction));
    }
}

void ConsoleListener::rotated(const std::filesystem::path& path, const WrittenTotals& totals) {
    if (!quiet_ || totals.lost > 0 || totals.cut != CutReason::none) {
        tell(fmt::format("{}: {}{}", path.string(), totals_text(totals),
                         totals.cut != CutReason::none ? "; cut short" : ""));
    }
}

void ConsoleListener::finished(const RecordOutcome& outcome) {
    progress_.reset();
    const WrittenTotals& totals = outcome.totals;
    if (totals.cut != CutReason::none) {
        tell(
            fmt::format("the recording was cut short ({}), and {} samples were not stored",
                        totals.cut == CutReason::size_limit ? "--max-size was reached" : errno_text(totals.write_error),
                        format_count(totals.dropped)));
    }
    for (const std::string& shortfall : outcome.shortfalls) {
        tell(shortfall);
    }
    if (outcome.lost_heap_events > 0) {
        tell(lost_heap_text(outcome.lost_heap_events));
    }
    if (quiet_) {
        if (totals.lost > 0) {
            tell(fmt::format("{} records were lost", format_count(totals.lost)));
        }
        return;
    }
    const auto cost = estimated_cost(outcome.ending);
    const std::string recorder_time = format_seconds(to_seconds(outcome.ending.recorder_time));
    if (outcome.exact_source == Source::trace) {
        tell(fmt::format("{} accesses {}, {}; {} of recorder CPU", format_count(totals.accesses),
                         outcome.representation.windows > 0 ? "kept" : "traced", format_size(totals.file_size),
                         recorder_time));
    } else {
        const std::string bursts = outcome.exact_source
                                       ? fmt::format("{} accesses from {} bursts, ", format_count(totals.burst_samples),
                                                     format_count(outcome.bursts))
                                       : "";
        tell(fmt::format("{}{}{}; {}{} of recorder CPU", bursts, totals_text(totals),
                         outcome.files > 1 ? fmt::format(" in {} files", outcome.files) : "",
                         cost ? fmt::format("estimated cost {}, and ", format_percent(*cost)) : "", recorder_time));
    }
    if (const Representation& kept = outcome.representation; kept.windows > 0) {
        tell(fmt::format(
            "kept in full: {} window{} of {} phase{}{}", kept.windows, kept.windows == 1 ? "" : "s", kept.behaviours,
            kept.behaviours == 1 ? "" : "s",
            kept.accesses > 0 ? fmt::format(", standing for about {} accesses", format_count(kept.accesses)) : ""));
    }
    const Representation& agreed = outcome.representation;
    if (agreed.leader) {
        tell(fmt::format("rank {} is like this one, and kept the window for it", *agreed.leader));
    } else if (agreed.lacks_agreement) {
        tell(fmt::format("the ranks {}", no_agreement_text));
    }
    for (const Untraced& untraced : outcome.untraced) {
        tell(untraced_text(untraced, outcome.exact_source.has_value()));
    }
    const bool is_whole = outcome.shortfalls.empty();
    if (is_whole && outcome.exact_source == Source::bursts && outcome.bursts == 0) {
        tell("there was no burst, as no thread with the agent ran for long enough; --trace suits short programs");
    }
    const bool has_no_trace_to_keep = outcome.discards_trace || agreed.leader || agreed.lacks_agreement;
    if (is_whole && totals.accesses + totals.burst_samples == 0 && !has_no_trace_to_keep) {
        explain_emptiness(outcome);
    }
    tell("open it with: " + report_command_for(outcome.path));
}

} // namespace memsample
