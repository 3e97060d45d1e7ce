#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_options.hpp"
#include "overhead/comparison.hpp"
#include "overhead/recorded_runs.hpp"
#include "recorder/output_name.hpp"
#include "report/views.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>

namespace memsample {

int overhead_command(Arguments arguments) {
    Options options(
        "overhead [OPTION...] [--] COMMAND [ARG...]",
        "Measures what recording costs. It runs COMMAND many times, natively and in each mode in turn, with its "
        "input and output on /dev/null, and saves the comparison with one of the recordings.",
        "  memsample overhead -- xz -kf big.tar\n"
        "  memsample overhead --runs 9 --modes default,timer@10k --against 'perf record -d' --against heaptrack -- "
        "./app\n");
    Comparison comparison{.on_progress = say};
    std::vector<Mode> others;
    std::string output;
    Format format = Format::text;
    options.add(0, "runs", "N", "Runs in each mode (default 5).", [&](const std::string& text) {
        comparison.rounds = static_cast<std::uint32_t>(parse_whole(text, 1, 1000));
    });
    options.add(0, "modes", "LIST",
                "Any of default, call-chains, reuse, trace, pebs, ibs, timer and faults, each with @HZ after it for a "
                "rate. Default: "
                "all that work but trace, and three rates.",
                [&](const std::string& text) {
                    std::ranges::transform(split(text, ','), std::back_inserter(comparison.modes), parse_mode);
                });
    options.add(0, "against", "PREFIX",
                "Also run the command after these words, such as 'perf record'. May be repeated.",
                [&](const std::string& text) { others.push_back(prefix_mode(text)); });
    options.add('o', "output", "FILE", "The session to save. Default: COMMAND-DATE-TIME.msample.",
                [&](const std::string& text) { output = text; });
    options.add(0, "format", "FORMAT", "text, json or csv.",
                [&](const std::string& text) { format = parse_enum<Format>(text); });
    comparison.command = options.parse(arguments, true);
    if (comparison.command.empty()) {
        throw UsageError("name the command to measure");
    }
    check_output_folder(output);
    if (comparison.modes.empty()) {
        comparison.modes = default_modes(Host{});
    }
    std::ranges::move(others, std::back_inserter(comparison.modes));

    std::filesystem::path path;
    run_comparison(comparison, [&] { return create_output(output, comparison.command.front(), ::getpid(), {}, path); });
    write_report(std::cout, run_view(find_view("overhead"), Profile(File::open(path), path), {}, {}), format,
                 stdout_terminal());
    say("open it with: " + report_command_for(path) + " --view overhead");
    return 0;
}

} // namespace memsample
