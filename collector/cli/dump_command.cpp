#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "report/dump.hpp"
#include "report/messages_view.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>

namespace memsample {

int dump_command(Arguments arguments) {
    Options options("dump SESSION [OPTION...]",
                    "Prints a line for each sample, or for each access of a trace, in order within each thread.",
                    "  memsample dump app.msample > samples.csv\n"
                    "  memsample dump app.msample --format din --object table\n");
    DumpFormat format = DumpFormat::csv;
    Selection selection;
    std::vector<std::string> sessions;
    options.add('i', "input", "SESSION", "The session to read.",
                [&](const std::string& text) { sessions.push_back(text); });
    options.add(0, "format", "FORMAT", "csv, or din for Dinero's `0 ADDRESS` (load) and `1 ADDRESS` (store).",
                [&](const std::string& text) { format = parse_enum<DumpFormat>(text); });
    options.add(0, "seed", "N", "For the addresses that an approximate trace makes up (1).",
                [&](const std::string& text) { selection.seed = parse_whole(text, 0, UINT64_MAX); });
    bool wants_messages = false;
    options.add_flag(0, "messages", "Print the MPI calls of `record --mpi`, in place of the samples.", wants_messages);
    add_selection_options(options, selection);
    SearchPaths paths;
    options.heading("For a perf.data in place of a session");
    add_search_options(options, paths);
    std::ranges::move(options.parse(arguments), std::back_inserter(sessions));

    if (wants_messages && format != DumpFormat::csv) {
        throw UsageError("--messages are written as csv only");
    }
    Progress progress("memsample: dumping");
    Job job = ::isatty(STDOUT_FILENO) != 0 ? Job{} : progress.job();
    SessionInput input(progress);
    const auto profile = input.open_selected(sessions, selection, job, paths);
    if (wants_messages) {
        dump_messages(std::cout, *profile, selection, job);
    }
    const std::uint64_t left_out = wants_messages ? 0 : dump_samples(std::cout, *profile, selection, format, job);
    progress.clear();
    if (const StreamChoice streams = fittest_streams(*profile, selection, Purpose::addresses);
        streams.traits.is_windowed) {
        say("this trace is representative: it has only some windows of the run, which CSV gives weights");
    } else if (streams.traits.makes_up_addresses) {
        say(fmt::format(
            "this trace is synthetic: its irregular addresses are made up from seed {}, to behave alike in a cache",
            selection.seed));
    }
    if (left_out > 0) {
        say(fmt::format("{} samples were left out, for lack of an address or a kind", format_count(left_out)));
    }
    input.warn_of_late_damage(*profile);
    return 0;
}

} // namespace memsample
