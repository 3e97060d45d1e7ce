#include "os/signal_relay.hpp"

#include "os/system_root.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace memsample {
namespace {

constexpr std::array relayed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

/// Answers, for each signal number that it is sent, whether it has had that signal.
[[noreturn]] void be_witness(int channel, std::size_t command_line_size) {
    // Under the recorder's name, `pkill memsample` would look like a signal to the group.
    constexpr std::string_view name = "signal-witness";
    ::prctl(PR_SET_NAME, name.data());
    std::memset(program_invocation_name, 0, command_line_size);
    name.copy(program_invocation_name, command_line_size);
    ::dup2(channel, STDIN_FILENO);
    ::closefrom(STDIN_FILENO + 1);
    for (char signal = 0; ::read(STDIN_FILENO, &signal, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, signal);
        // The sender may still be working through the group.
        const timespec patience{0, 20'000'000};
        const char got = ::sigtimedwait(&wanted, nullptr, &patience) == signal ? 1 : 0;
        ::send(STDIN_FILENO, &got, 1, MSG_NOSIGNAL);
    }
    ::_exit(0);
}

} // namespace

SignalRelay::SignalRelay() {
    sigset_t caught;
    sigemptyset(&caught);
    // A closed pipe or a file size limit must fail a write, not end the recorder.
    for (const int signal : {SIGCHLD, SIGPIPE, SIGXFSZ}) {
        sigaddset(&caught, signal);
    }
    for (const int signal : relayed_signals) {
        sigaddset(&caught, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &caught, &previous_mask_);
    signals_ = File(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));

    const std::size_t command_line_size = SystemRoot().text("proc/self/cmdline").value_or("").size();
    if (std::array<int, 2> ends{}; ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
        witness_channel_ = File(ends[0]);
        const File far_end(ends[1]);
        witness_ = ::fork();
        if (witness_ == 0) {
            be_witness(ends[1], command_line_size - std::min<std::size_t>(command_line_size, 1));
        }
    }
}

SignalRelay::~SignalRelay() {
    if (witness_ > 0) {
        ::kill(witness_, SIGKILL);
        ::waitpid(witness_, nullptr, 0);
    }
    relay_to(0);
    ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

bool SignalRelay::witness_got(int signal) const {
    char byte = static_cast<char>(signal);
    return ::send(witness_channel_.descriptor(), &byte, 1, MSG_NOSIGNAL) == 1 &&
           ::read(witness_channel_.descriptor(), &byte, 1) == 1 && byte != 0;
}

bool SignalRelay::relay_to(pid_t program) {
    bool asked_to_end = false;
    for (signalfd_siginfo info{}; ::read(signals_.descriptor(), &info, sizeof info) == sizeof info;) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (std::ranges::find(relayed_signals, signal) == relayed_signals.end()) {
            continue;
        }
        struct sigaction action {};
        ::sigaction(signal, nullptr, &action);
        // nohup ignores a hangup, which still comes here because it is blocked.
        asked_to_end = asked_to_end || signal == SIGINT || signal == SIGTERM ||
                       ((signal == SIGHUP || signal == SIGQUIT) && action.sa_handler != SIG_IGN);
        // What the program sends to its parent is not meant for the program.
        if (program != 0 && !witness_got(signal) && static_cast<pid_t>(info.ssi_pid) != program) {
            ::kill(program, signal);
        }
    }
    return asked_to_end;
}

} // namespace memsample
