#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/perf_input.hpp"
#include "cli/session_options.hpp"
#include "report/common_columns.hpp"
#include "report/completeness.hpp"
#include "store/output_file.hpp"

namespace memsample {

int import_command(Arguments arguments) {
    Options options(
        "import PERF_DATA [-o FILE] [OPTION...]",
        "Turns a recording of perf mem, perf c2c or perf record -d into a session. With - it reads standard input.",
        "  perf mem record -- ./app && memsample import perf.data -o app.msample\n"
        "  perf record -d -e page-faults -o - ./app | memsample import - -o app.msample\n"
        "  memsample import perf.data --symfs /mnt/server-root\n");
    std::vector<std::string> inputs;
    std::filesystem::path output;
    SearchPaths paths;
    bool quiet = false;
    options.add('i', "input", "PERF_DATA", "The recording to read.",
                [&](const std::string& text) { inputs.push_back(text); });
    options.add('o', "output", "FILE",
                "Default: the input's name with .msample, in this folder. An old file becomes FILE.old.",
                [&](const std::string& text) { output = text; });
    add_search_options(options, paths);
    options.add_flag('q', "quiet", "Print only errors and warnings.", quiet);
    std::ranges::move(options.parse(arguments), std::back_inserter(inputs));
    if (inputs.size() != 1) {
        throw UsageError("name one perf.data file, or - for standard input");
    }
    const std::filesystem::path input = inputs.front();
    if (std::error_code ignored; output == "-" || std::filesystem::equivalent(input, output, ignored)) {
        throw UsageError("-o must name a file other than the input");
    }

    Progress progress("memsample: importing");
    const auto create_output = [&] {
        return output.empty() ? create_unique_session_file(input == "-" ? "perf" : input.stem().string(), output)
                              : create_session_file(output);
    };
    const ImportOutcome outcome = import_from(input, create_output, paths, progress.job());
    progress.clear();
    const std::string name = input == "-" ? "standard input" : input.string();
    for (const std::string& note : outcome.notes) {
        say(fmt::format("warning: {}: {}", name, note));
    }
    if (File written = File::try_open(output)) {
        for (const std::string& loss : loss_warnings(Session(std::move(written), output).tables(), name)) {
            say("warning: " + loss);
        }
    }
    const WrittenTotals& totals = outcome.totals;
    if (totals.with_address == 0) {
        say("warning: " + no_addresses_note(true));
    }
    if (!quiet) {
        say(totals_text(totals));
        say("open it with: " + report_command_for(output));
    }
    return 0;
}

} // namespace memsample
