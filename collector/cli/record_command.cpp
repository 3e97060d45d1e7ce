#include "cli/commands.hpp"
#include "cli/console_listener.hpp"
#include "cli/sampling_options.hpp"
#include "cli/session_options.hpp"
#include "cli/tracing_options.hpp"
#include "os/child.hpp"
#include "os/launcher.hpp"
#include "support/number_list.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace memsample {
namespace {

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

void add_working_set_options(Options& options, RecordOptions& request) {
    options.heading("How much memory is cold");
    options.add_flag(0, "working-set",
                     "Also measure from the page tables how much of each large mapping is touched. This makes the "
                     "pages look older to the kernel.",
                     request.measures_working_set);
    options.add(0, "working-set-every", "TIME",
                "Likewise, but start afresh this often. For a process that was running already, the whole run's figure "
                "is then only bounded.",
                [&](const std::string& text) {
                    request.measures_working_set = true;
                    request.working_set_interval = parse_duration(text, second);
                    if (request.working_set_interval < 100 * millisecond) {
                        throw Error("it must be at least 100ms");
                    }
                });
}

void add_output_options(Options& options, RecordOptions& request) {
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
    options.add(0, "switch-output", "TIME",
                "Start a new file this often, in seconds or with a unit. -o may then name a folder, and --max-size "
                "holds for each file.",
                [&](const std::string& text) {
                    request.switch_interval = parse_duration(text, second);
                    if (request.switch_interval < 100 * millisecond) {
                        throw Error("it must be at least 100ms");
                    }
                });
    options.add(0, "keep", "N", "With --switch-output, remove all but the newest N finished files.",
                [&](const std::string& text) { request.keep = parse_whole(text, 1, UINT32_MAX); });
}

void add_mpi_options(Options& options, TracingOptions& tracing, std::vector<std::uint32_t>& ranks) {
    options.heading("Under mpirun or srun");
    options.add(0, "ranks", "LIST", "Record only these ranks, such as 0,8-11. The others run as they would alone.",
                [&](const std::string& text) { ranks = parse_number_list(text); });
    options.add_flag(0, "mpi", "Also record sends, receives and collectives, with peer, size and buffer.",
                     tracing.follows_mpi);
    options.add_flag(
        0, "agree",
        "With --mpi --representative, the ranks agree through MPI to keep the same iterations, and only in "
        "the typical rank of each cluster and in outliers. Every rank must be recorded so.",
        tracing.agrees);
}

void check_agreement(const RecordOptions& request, bool has_chosen_ranks) {
    const TracingOptions& tracing = request.tracing;
    if (!tracing.agrees) {
        return;
    }
    if (has_chosen_ranks) {
        throw UsageError("--agree needs the agent in every rank, so it can't go with --ranks");
    }
    if (!tracing.follows_mpi || tracing.reduction != Reduction::representative) {
        throw UsageError("--agree needs --mpi and --representative");
    }
}

/// The agent needs a launch, and what it tells holds for a whole run.
void settle_agent(RecordOptions& request, bool wants_heap) {
    TracingOptions& tracing = request.tracing;
    if (request.keep != SIZE_MAX && request.switch_interval == 0) {
        throw UsageError("--keep needs --switch-output");
    }
    if (!wants_heap && (request.target.is_set() || request.switch_interval != 0)) {
        tracing.heap.mode = agent::HeapMode::off;
    }
    if (request.switch_interval != 0 && (tracing.needs_agent() || tracing.reduction != Reduction::none)) {
        throw UsageError(
            "--switch-output stores samples alone, so it can't go with --reuse, --trace, --representative, "
            "--heap or --mpi");
    }
}

/// Becomes the command.
int run_unrecorded(std::vector<std::string> command) {
    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
    ::execvp(words.front(), words.data());
    const int error = errno;
    say(cannot_run_text(command.front(), error));
    return error == ENOENT ? 127 : 126;
}

/// Those that the options name for the recorder's own use.
std::set<int> named_descriptors(const RecordOptions& request) {
    std::vector<std::string> paths = split(request.control.substr(request.control.find(':') + 1), ',');
    paths.insert(paths.end(), {request.output, request.search_paths.symfs.string()});
    paths.insert(paths.end(), request.search_paths.debug_dirs.begin(), request.search_paths.debug_dirs.end());
    std::set<int> descriptors;
    for (const std::string& path : paths) {
        if (const std::optional<int> descriptor = descriptor_named_by(path)) {
            descriptors.insert(*descriptor);
        }
    }
    return descriptors;
}

/// Under --reuse, the budget is for samples and bursts together.
void share_budget(RecordOptions& request, bool has_budget, bool has_own_rate) {
    constexpr double usual_budget = 0.04;
    constexpr double share_of_samples = 0.25;
    const double budget = has_budget ? request.sampling.budget : usual_budget;
    request.sampling.budget = budget * share_of_samples;
    request.tracing.budget = has_budget && has_own_rate ? budget : budget - request.sampling.budget;
}

} // namespace

int record_command(Arguments arguments) {
    Options options(
        "record [OPTION...] [--] [COMMAND [ARG...]]",
        "Runs COMMAND, samples its memory accesses in all its threads and children, and exits as it did. With -p, -t, "
        "-a, -C or -G it samples what is running already, until that or COMMAND ends, or until Ctrl-C.",
        "  memsample record xz -k big.tar\n"
        "  memsample record --reuse ./solver\n"
        "  memsample record --trace-function 'smooth*' --trace-object 'grid[0:64]' ./solver\n"
        "  memsample record --trace --representative ./solver\n"
        "  memsample record -g -o solver.msample -- ./solver --steps 100\n"
        "  memsample record -D 30s --duration 10s ./server\n"
        "  memsample record --source faults -c 1 ./app\n"
        "  memsample record -p 1234 --duration 30s\n"
        "  memsample record -p 1234 --working-set --duration 5m\n"
        "  memsample record -a --switch-output 10m --keep 144 -o /var/lib/memsample/\n"
        "  mpirun -n 4 memsample record --mpi -o run/%r.msample ./app\n"
        "  mpirun -n 512 memsample record --trace --mpi --representative --agree -o run/%r.msample ./app\n");
    RecordOptions request;
    bool quiet = false;
    std::set<std::string> rates;
    std::vector<std::uint32_t> ranks;
    add_sampling_options(options, request.sampling, rates);
    add_target_options(options, request);
    add_tracing_options(options, request.tracing);
    bool wants_heap = false;
    add_heap_options(options, request.tracing, wants_heap);
    add_working_set_options(options, request);
    add_schedule_options(options, request);
    add_mpi_options(options, request.tracing, ranks);
    add_output_options(options, request);
    add_search_options(options, request.search_paths);
    options.add_flag('q', "quiet", "Print only errors and losses.", quiet);

    request.command = options.parse(arguments, true);
    if (request.tracing.mode == agent::Mode::bursts) {
        const bool has_budget = rates.erase("--budget") > 0;
        share_budget(request, has_budget, !rates.empty());
    }
    if (rates.empty() && request.tracing.reduction == Reduction::representative &&
        agent::is_trace(request.tracing.mode)) {
        // The samples must show a new phase soon, and are thinned anyway.
        request.sampling.budget = 0.06;
    }
    settle_sampling(request, rates);
    check_tracing_options(request.tracing);
    check_agreement(request, !ranks.empty());
    settle_agent(request, wants_heap);
    if (request.command.empty() && !request.target.is_set()) {
        throw UsageError("name the command to record, or what is running with -p or -a");
    }
    if (request.measures_working_set && request.target.is_set() && !request.target.is_tasks()) {
        throw UsageError("--working-set is for a command or for -p, since it would age the pages of every process");
    }
    if (request.delay == never && request.control.empty()) {
        throw UsageError("with -D -1, only --control could start sampling");
    }
    if (!ranks.empty()) {
        const std::optional<std::uint32_t> rank = find_launcher().rank;
        if (!rank || request.target.is_set()) {
            throw UsageError("--ranks is for a command that mpirun or srun starts through memsample");
        }
        if (!std::ranges::binary_search(ranks, *rank)) {
            return run_unrecorded(request.command);
        }
    }
    request.exit_now = std::_Exit;
    request.guards_against_crashes = true;
    try {
        ConsoleListener listener(quiet, named_descriptors(request));
        return record(request, Host{}, listener);
    } catch (const NoRoomToRecord& refusal) {
        say(refusal.what());
        return run_unrecorded(request.command);
    }
}

} // namespace memsample
