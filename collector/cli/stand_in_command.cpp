// What a recorder turns into when it has crashed; see CrashGuard.
#include "cli/commands.hpp"
#include "cli/console_listener.hpp"
#include "os/limits.hpp"
#include "os/signal_name.hpp"
#include "recorder/program_watch.hpp"

#include <sys/prctl.h>

#include <cstring>

namespace memsample {
namespace {

std::string crash_text(int signal, bool is_program_running) {
    const std::string cause = signal != 0 ? signal_name(signal) : "a library made it exit";
    return fmt::format("the recorder crashed ({}){}, so the recording is incomplete{}", cause,
                       memory_limit() ? fmt::format(" where {}", memory_shortage_text()) : "",
                       is_program_running ? "; the program runs on unrecorded" : "");
}

} // namespace

int stand_in_command(Arguments arguments) {
    if (arguments.size() != 4) {
        throw Error("only the recorder itself runs this command");
    }
    const pid_t program = std::stoi(arguments[1]);
    const int signal = std::stoi(arguments[2]);
    const int status = std::stoi(arguments[3]);
    const bool is_program_running = status < 0;
    // The exec has named this process after the link /proc/self/exe.
    ::prctl(PR_SET_NAME, program_invocation_short_name);
    say(crash_text(signal, is_program_running));
    if (!is_program_running) {
        return status;
    }
    Child child(program);
    ConsoleListener listener(true, {});
    listener.forked();
    return ProgramWatch(&child, "", listener, [] { return 0.0; }).wait();
}

} // namespace memsample
