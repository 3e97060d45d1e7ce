#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "doctor/known_kernel.hpp"
#include "os/crash_guard.hpp"
#include "os/limits.hpp"
#include "os/stacks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

namespace memsample {
namespace {

constexpr int usage_status = 2;
/// As with env and timeout, this keeps the tool's failure apart from the program's.
constexpr int recorder_failure_status = 125;

struct Command {
    std::string_view name;
    std::string_view purpose;
    int (*run)(Arguments);
    int failure_status = 1;
};

constexpr std::array commands{
    Command{"record", "Sample the memory accesses of a command, of running processes or of the machine", record_command,
            recorder_failure_status},
    Command{"top", "Show the hottest processes, objects and functions, live", top_command},
    Command{"report", "Show which code and data a session's samples fall on", report_command},
    Command{"try", "Measure what a fix would gain, without editing the source", try_command},
    Command{"diff", "Compare what two versions of a program cost", diff_command},
    Command{"dump", "Print every sample", dump_command},
    Command{"export", "Write a session for pprof, flame graphs, Perfetto or Paraver", export_command},
    Command{"symbolize", "Add names that were missing when a session was recorded", symbolize_command},
    Command{"import", "Turn a perf.data into a session", import_command},
    Command{"overhead", "Measure what recording a program costs, beside other tools", overhead_command},
    Command{"calibrate", "Measure the latencies and bandwidths that estimated speed-ups rest on", calibrate_command},
    Command{"doctor", "Tell which sources work on this machine, and why not", doctor_command},
};

void print_overview(std::ostream& out) {
    out << "Usage: memsample COMMAND [OPTION...]\n\nFinds the data that a program waits for, and the lines that "
           "wait.\n\nCommands:\n";
    for (const Command& command : commands) {
        out << fmt::format("  {:11} {}\n", command.name, command.purpose);
    }
    out << "\n`memsample COMMAND --help` describes a command, and `memsample --version` gives the version.\n\n"
           "Examples:\n  memsample record xz -k big.tar\n  memsample report\n  memsample report --view objects --by "
           "line\n";
}

/// A file that took a closed standard descriptor's number would receive our messages.
/// These stand-ins close at exec, so a recorded program still finds its own closed.
void reserve_standard_descriptors() {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
        if (::fcntl(descriptor, F_GETFD) < 0) {
            ::open("/dev/null", O_RDONLY | O_CLOEXEC);
        }
    }
}

int run_command(const Command& command, Arguments arguments) {
    try {
        const int status = command.run(arguments);
        finish_stdout();
        return status;
    } catch (const HelpShown&) {
        return 0;
    } catch (const UsageError& error) {
        say(fmt::format("{}; see `memsample {} --help`", error.what(), command.name));
        return usage_status;
    } catch (const std::bad_alloc&) {
        say(memory_shortage_text());
        return command.failure_status;
    } catch (const std::exception& error) {
        say(error.what());
        return command.failure_status;
    }
}

int dispatch(Arguments arguments) {
    const std::string_view first = arguments.size() > 1 ? arguments[1] : "";
    if (first == "--version" || first == "-V" || first == "version") {
        std::cout << "memsample " MEMSAMPLE_VERSION "\n";
        return 0;
    }
    if (first == self_test_kernel_argument) {
        return run_command({first, "",
                            [](Arguments) {
                                KnownKernel().run();
                                return 0;
                            }},
                           arguments);
    }
    if (first == stand_in_argument) {
        return run_command({first, "", stand_in_command, recorder_failure_status}, arguments.subspan(1));
    }
    std::string help = "--help";
    const bool wants_help = first == help || first == "-h" || first == "help";
    if (wants_help && arguments.size() > 2) {
        std::array reordered{arguments[0], arguments[2], help.data()};
        return dispatch(reordered);
    }
    if (wants_help || first.empty()) {
        print_overview(wants_help ? std::cout : std::cerr);
        return wants_help ? 0 : usage_status;
    }
    const auto* const command = std::ranges::find(commands, first, &Command::name);
    if (command == commands.end()) {
        say(fmt::format("'{}' is not a command; see `memsample --help`", first));
        return usage_status;
    }
    return run_command(*command, arguments.subspan(1));
}

} // namespace
} // namespace memsample

int main(int argc, char** argv) {
    memsample::reserve_standard_descriptors();
    return memsample::run_with_own_stacks([&] { return memsample::dispatch({argv, static_cast<std::size_t>(argc)}); });
}
