#include "analysis/findings.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_options.hpp"
#include "cli/tracing_options.hpp"
#include "recorder/recorder.hpp"

namespace memsample {
namespace {

class ConsoleListener final : public RecordListener {
public:
    explicit ConsoleListener(bool quiet) : quiet_(quiet) {}

    void started(const std::string& explanation) override {
        if (!quiet_) {
            say(explanation);
        }
    }

    void warned(const std::string& warning) override { say(warning); }

    void naming(double fraction) override {
        if (!progress_ && !quiet_) {
            progress_.emplace("memsample: looking up names (Ctrl-C leaves the rest out)");
        }
        if (progress_) {
            progress_->show(fraction);
        }
    }

    void finished(const RecordOutcome& outcome) override {
        progress_.reset();
        const WrittenTotals& totals = outcome.totals;
        if (totals.cut != CutReason::none) {
            say(fmt::format("the recording was cut short ({}), and {} samples were not stored",
                            totals.cut == CutReason::size_limit ? "--max-size was reached"
                                                                : errno_text(totals.write_error),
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
            const std::string bursts =
                outcome.exact_source ? fmt::format("{} accesses from {} bursts, ", format_count(totals.burst_samples),
                                                   format_count(outcome.bursts))
                                     : "";
            say(fmt::format("{}{}; estimated cost {}, and {} of recorder CPU", bursts, totals_text(totals),
                            cost ? format_percent(*cost) : "unknown", recorder_time));
        }
        if (const Representation& kept = outcome.representation; kept.windows > 0) {
            say(fmt::format("{} windows of {} phases are kept in full{}", kept.windows, kept.behaviours,
                            kept.accesses > 0
                                ? fmt::format(", and stand for about {} accesses", format_count(kept.accesses))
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

private:
    static void explain_emptiness(const RecordOutcome& outcome) {
        const WrittenTotals& totals = outcome.totals;
        if (outcome.exact_source == Source::trace) {
            say("no access was stored; was the chosen code or data reached?");
        } else if (totals.samples + totals.lost + totals.dropped == 0) {
            say(why_no_samples(outcome.ending, outcome.was_paused));
        } else if (totals.with_address == 0) {
            say("no sample has a data address; `memsample doctor --self-test` tells whether the source gives any");
        }
    }

    bool quiet_;
    std::optional<Progress> progress_;
};

std::uint64_t positive(std::uint64_t value) {
    if (value == 0) {
        throw Error("it must be more than 0");
    }
    return value;
}

void parse_call_graph(const std::string& text, SamplingOptions& sampling) {
    constexpr std::uint64_t largest_stack_copy = 60 * kib;
    const std::vector<std::string> parts = split(lower_case(trim(text)), ',');
    if (parts.size() > (parts[0] == "dwarf" ? 2U : 1U) || (parts[0] != "fp" && parts[0] != "dwarf")) {
        throw Error("'{}' is not fp, dwarf or dwarf,SIZE", text);
    }
    sampling.call_graph = parts[0] == "fp" ? CallGraph::frame_pointers : CallGraph::dwarf;
    const std::uint64_t size = parts.size() > 1 ? positive(parse_size(parts[1])) : sampling.stack_bytes;
    if (size > largest_stack_copy) {
        throw Error("the kernel copies at most {} of stack", format_size(largest_stack_copy));
    }
    sampling.stack_bytes = static_cast<std::uint32_t>((size + 7) / 8 * 8);
}

void add_sampling_options(Options& options, SamplingOptions& sampling, std::set<std::string>& rates) {
    options.heading("What to sample");
    options.add(0, "source", "SOURCE", "auto (the default: the first that works), pebs, ibs, timer or faults.",
                [&](const std::string& text) {
                    const std::string name = lower_case(trim(text));
                    if (name != "auto" && name != "pebs" && name != "ibs" && name != "timer" && name != "faults") {
                        throw Error("'{}' is not one of: auto, pebs, ibs, timer, faults", text);
                    }
                    sampling.source = name == "auto" ? std::nullopt : std::optional(parse_enum<Source>(name));
                });
    options.add(0, "budget", "PERCENT",
                "Choose the rate so that sampling slows the program by about this much (default 3; with --reuse 6, for "
                "samples and bursts together; with --trace --representative 6).",
                [&](const std::string& text) {
                    sampling.budget = parse_percent(text);
                    rates.insert("--budget");
                    if (sampling.budget < 1e-5 || sampling.budget > 1) {
                        throw Error("it must be from 0.001 to 100");
                    }
                });
    options.add('F', "freq", "HZ", "Samples a second, in each running thread.", [&](const std::string& text) {
        sampling.frequency = positive(parse_count(text));
        rates.insert("-F");
    });
    options.add('c', "count", "PERIOD", "Events between samples. The timer's are nanoseconds; 2ms works too.",
                [&](const std::string& text) {
                    sampling.period =
                        positive(lower_case(trim(text)).ends_with('s') ? parse_duration(text, 1) : parse_count(text));
                    rates.insert("-c");
                });
    options.add(0, "ldlat", "CYCLES", "With pebs or ibs, sample only loads that take this long (pebs: 30 by default).",
                [&](const std::string& text) {
                    sampling.min_latency = static_cast<std::uint32_t>(parse_whole(text, 3, 65535));
                });
    options.add('e', "event", "EVENT",
                "With pebs, sample this precise event in place of loads and stores: a name that libpfm4 or sysfs "
                "knows, cpu/TERMS/ or rHEX. May be repeated.",
                [&](const std::string& text) { sampling.events.push_back(text); });
    options.add('g', "", "", "Record call chains, as --call-graph dwarf does.", [&](const std::string&) {
        sampling.call_graph = sampling.call_graph == CallGraph::none ? CallGraph::dwarf : sampling.call_graph;
    });
    options.add(0, "call-graph", "MODE",
                "fp follows frame pointers. dwarf[,SIZE] unwinds SIZE of stack (16K), and needs none.",
                [&](const std::string& text) { parse_call_graph(text, sampling); });
}

void add_schedule_options(Options& options, RecordOptions& record) {
    options.heading("When to sample");
    options.add('D', "delay", "TIME",
                "Start after TIME, in milliseconds or with a unit. -1 waits for `enable` on --control.",
                [&](const std::string& text) {
                    record.delay = trim(text) == "-1" ? never : parse_duration(text, millisecond);
                });
    options.add(0, "duration", "TIME",
                "Complete the file this long after sampling starts, in seconds or with a unit. The program runs on.",
                [&](const std::string& text) { record.duration = positive(parse_duration(text, second)); });
    options.add(0, "control", "fifo:PATH",
                "Obey enable, disable, stop and ping from a FIFO. With fifo:PATH,ACK, answer on a second one.",
                [&](const std::string& text) { record.control = text; });
}

/// Under --reuse, the budget is for samples and bursts together.
void share_budget(RecordOptions& request, bool has_budget, bool has_own_rate) {
    constexpr double usual_budget = 0.06;
    constexpr double share_of_samples = 1.0 / 3;
    const double budget = has_budget ? request.sampling.budget : usual_budget;
    request.sampling.budget = budget * share_of_samples;
    request.tracing.budget = has_budget && has_own_rate ? budget : budget - request.sampling.budget;
}

} // namespace

int record_command(Arguments arguments) {
    Options options("record [OPTION...] [--] COMMAND [ARG...]",
                    "Runs COMMAND, samples its memory accesses in all its threads and children, and exits as it did.",
                    "  memsample record xz -k big.tar\n"
                    "  memsample record --reuse ./solver\n"
                    "  memsample record --trace-function 'smooth*' --trace-object 'grid[0:64]' ./solver\n"
                    "  memsample record --trace --representative ./solver\n"
                    "  memsample record -g -o solver.msample -- ./solver --steps 100\n"
                    "  memsample record -D 30s --duration 10s ./server\n"
                    "  memsample record --source faults -c 1 ./app\n");
    RecordOptions request;
    bool quiet = false;
    std::set<std::string> rates;
    add_sampling_options(options, request.sampling, rates);
    add_tracing_options(options, request.tracing);
    add_heap_options(options, request.tracing);
    add_schedule_options(options, request);
    options.heading("Output");
    options.add('o', "output", "FILE",
                "Default: COMMAND-DATE-TIME.msample. %p is the pid, %h the host, %r the MPI rank and %j the batch job. "
                "An old file becomes FILE.old.",
                [&](const std::string& text) {
                    request.output = text;
                    if (text.empty() || text == "-") {
                        throw Error("name a file; standard output belongs to the program");
                    }
                });
    options.add(0, "max-size", "SIZE", "Stop storing samples at this size. The program runs on.",
                [&](const std::string& text) {
                    request.max_size = parse_size(text);
                    if (request.max_size < min_size_limit) {
                        throw Error("it must be at least {}", format_size(min_size_limit));
                    }
                });
    add_search_options(options, request.search_paths);
    options.add_flag('q', "quiet", "Print only errors and losses.", quiet);

    request.command = options.parse(arguments, true);
    if (request.command.empty()) {
        throw UsageError("name the command to record");
    }
    if (request.tracing.mode == agent::Mode::bursts) {
        const bool has_budget = rates.erase("--budget") > 0;
        share_budget(request, has_budget, !rates.empty());
    }
    if (rates.empty() && request.tracing.reduction == Reduction::representative &&
        agent::is_trace(request.tracing.mode)) {
        // The samples must show a new phase soon, and are thinned anyway.
        request.sampling.budget = 0.06;
    }
    if (rates.size() > 1) {
        throw UsageError("{} each set the rate; give only one", join({rates.begin(), rates.end()}, " and "));
    }
    check_tracing_options(request.tracing);
    if (!request.sampling.events.empty() && request.sampling.source.value_or(Source::pebs) != Source::pebs) {
        throw UsageError("-e names PEBS events, and can't go with --source {}", name_of(*request.sampling.source));
    }
    if (request.delay == never && request.control.empty()) {
        throw UsageError("with -D -1, only --control could start sampling");
    }
    ConsoleListener listener(quiet);
    return record(request, Host{}, listener);
}

} // namespace memsample
