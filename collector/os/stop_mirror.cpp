#include "os/stop_mirror.hpp"

#include "os/tasks.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

namespace memsample {
namespace {

std::shared_ptr<std::atomic<bool>> flag_shared_with_forks() {
    using Flag = std::atomic<bool>;
    void* const memory = ::mmap(nullptr, sizeof(Flag), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw Error("cannot map memory: {}", errno_text());
    }
    return {new (memory) Flag(false), [](Flag* flag) { ::munmap(flag, sizeof(Flag)); }};
}

File controlling_terminal() {
    return File(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

} // namespace

StopMirror::StopMirror(const Child& program, SignalRelay& signals, std::function<double()> backlog)
    : program_(program), backlog_(std::move(backlog)), is_mirroring_(flag_shared_with_forks()) {
    waker_.emplace("job-waker", -1, [&] { be_waker(signals.witness()); });
    if (waker_->pid() != 0) {
        signals.ignore_sender(waker_->pid());
    }
}

void StopMirror::be_waker(pid_t witness) const {
    constexpr auto look_interval = std::chrono::milliseconds(50);
    const auto stopped = [](pid_t pid) { return is_stopped(SystemRoot(), static_cast<std::uint32_t>(pid)); };
    const pid_t recorder = ::getppid();
    ::setsid();
    bool was_needed = false;
    while (true) {
        std::this_thread::sleep_for(look_interval);
        // A stopped witness shows that SIGSTOP went to the whole job. A recorder that was stopped alone stays so.
        const bool is_job_stopped = witness != 0 && stopped(witness);
        const bool is_needed = (*is_mirroring_ && backlog_() >= 1) ||
                               ((*is_mirroring_ || is_job_stopped) && stopped(recorder) && !stopped(program_.pid()));
        // It takes two looks, as the members of a job don't all stop or continue at the same moment.
        if (std::exchange(was_needed, is_needed) && is_needed) {
            if (is_job_stopped) {
                ::kill(witness, SIGCONT);
            }
            ::kill(recorder, SIGCONT);
            was_needed = false;
        }
    }
}

/// A shell gives the terminal to the recorder's group. Alone, that would have been the program's.
bool StopMirror::lend_terminal() const {
    const File terminal = has_left_the_job(program_.pid()) ? controlling_terminal() : File();
    return terminal && ::tcgetpgrp(terminal.descriptor()) == ::getpgrp() &&
           ::tcsetpgrp(terminal.descriptor(), program_.pid()) == 0;
}

void StopMirror::follow() {
    // This leaves room, so that the waker isn't needed again at once.
    constexpr double most_backlog = 0.5;
    const int signal = program_.stop_signal();
    if (signal == 0 || is_job_signal_pending() || backlog_() >= most_backlog) {
        return;
    }
    if ((signal == SIGTTIN || signal == SIGTTOU) && lend_terminal()) {
        ::kill(-program_.pid(), SIGCONT);
        return;
    }
    const bool had_terminal = ::tcgetpgrp(controlling_terminal().descriptor()) == program_.pid();
    *is_mirroring_ = true;
    stop_by(signal);
    *is_mirroring_ = false;
    if (had_terminal) {
        lend_terminal();
    }
    if (signal == SIGTSTP && !is_job_signal_pending()) {
        // With no shell above, the kernel has dropped the signal, as it would have dropped the program's.
        ::kill(program_.pid(), SIGCONT);
    }
}

} // namespace memsample
