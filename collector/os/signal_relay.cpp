#include "os/signal_relay.hpp"

#include "os/tasks.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace memsample {
namespace {

constexpr std::array relayed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
constexpr std::array job_signals{SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

bool is_job_signal(int signal) {
    return std::ranges::count(job_signals, signal) > 0;
}

bool is_ignored_signal(int signal) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    return action.sa_handler == SIG_IGN;
}

sigset_t set_of_signal(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/// Answers, for each signal number that it is sent, whether it has had that signal.
void be_witness() {
    for (char signal = 0; ::read(STDIN_FILENO, &signal, 1) == 1;) {
        const sigset_t wanted = set_of_signal(signal);
        // The sender may still be working through the group.
        const timespec patience{0, 20'000'000};
        const char got = TEMP_FAILURE_RETRY(::sigtimedwait(&wanted, nullptr, &patience)) == signal ? 1 : 0;
        ::send(STDIN_FILENO, &got, 1, MSG_NOSIGNAL);
    }
}

} // namespace

SignalRelay::SignalRelay(JobControl job_control) {
    sigset_t caught = set_of_signal(SIGCHLD);
    // A closed pipe or a file size limit must fail a write, not end the recorder.
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
        sigaddset(&caught, signal);
    }
    for (const int signal : relayed_signals) {
        sigaddset(&caught, signal);
    }
    if (job_control == JobControl::relayed) {
        for (const int signal : job_signals) {
            sigaddset(&caught, signal);
        }
    }
    signals_ = File(::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) {
        throw Error("cannot watch for signals: {}", errno_text());
    }
    ::pthread_sigmask(SIG_BLOCK, &caught, &previous_mask_);
    if (std::array<int, 2> ends{}; ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
        witness_channel_ = File(ends[0]);
        const File far_end(ends[1]);
        witness_.emplace("signal-witness", far_end.descriptor(), be_witness);
    }
}

SignalRelay::~SignalRelay() {
    witness_.reset();
    relay_to(0);
    ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

bool SignalRelay::witness_got(int signal) {
    constexpr int patience_ms = 50;
    char byte = static_cast<char>(signal);
    if (::send(witness_channel_.descriptor(), &byte, 1, MSG_NOSIGNAL) != 1) {
        return false;
    }
    for (pollfd answer{witness_channel_.descriptor(), POLLIN, 0}; ::poll(&answer, 1, patience_ms) == 0;) {
        // SIGSTOP has gone to the group, and SIGCONT only to the recorder.
        if (is_stopped(SystemRoot(), static_cast<std::uint32_t>(witness()))) {
            ::kill(witness(), SIGCONT);
            has_woken_witness_ = true;
        }
    }
    const bool got = ::read(witness_channel_.descriptor(), &byte, 1) == 1 && byte != 0;
    const bool was_from_recorder = signal == SIGCONT && std::exchange(has_woken_witness_, false);
    return got && !was_from_recorder;
}

void SignalRelay::pass_on(int signal, pid_t sender, pid_t program) {
    const bool was_for_group = witness_got(signal);
    // What the program sends to its parent is not meant for the program.
    if (sender == program || sender == ignored_sender_) {
        return;
    }
    // A stop and a continuation cancel each other, also in the witness, so only the last one counts.
    if (is_job_signal(signal) && is_job_signal_pending()) {
        return;
    }
    if (!was_for_group) {
        ::kill(program, signal);
    } else if (has_left_the_job(program)) {
        ::kill(-program, signal);
    }
}

bool SignalRelay::relay_to(pid_t program) {
    bool asked_to_end = false;
    for (signalfd_siginfo info{}; ::read(signals_.descriptor(), &info, sizeof info) == sizeof info;) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (std::ranges::count(relayed_signals, signal) == 0 && !is_job_signal(signal)) {
            continue;
        }
        // nohup ignores a hangup, which still comes here because it is blocked.
        asked_to_end = asked_to_end || signal == SIGINT || signal == SIGTERM ||
                       ((signal == SIGHUP || signal == SIGQUIT) && !is_ignored_signal(signal));
        if (program != 0) {
            pass_on(signal, static_cast<pid_t>(info.ssi_pid), program);
        } else if (is_job_signal(signal) && signal != SIGCONT && !is_ignored_signal(signal)) {
            stop_by(signal);
        }
    }
    return asked_to_end;
}

bool is_job_signal_pending() {
    sigset_t pending;
    ::sigpending(&pending);
    return std::ranges::any_of(job_signals, [&](int signal) { return sigismember(&pending, signal) == 1; });
}

void stop_by(int signal) {
    const sigset_t wanted = set_of_signal(signal);
    sigset_t mask;
    const sighandler_t handler = std::signal(signal, SIG_DFL);
    std::raise(signal);
    ::pthread_sigmask(SIG_UNBLOCK, &wanted, &mask);
    ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (handler != SIG_ERR) {
        std::signal(signal, handler);
    }
}

bool has_left_the_job(pid_t program) {
    return ::getpgrp() == ::getpid() && ::getpgid(program) == program && ::getsid(program) == ::getsid(0);
}

} // namespace memsample
