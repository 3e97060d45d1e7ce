#include "os/crash_guard.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>

namespace memsample {
namespace {

constexpr int no_crash = -1;
constexpr int called_exit = 0;

std::atomic<pid_t> guarded_process = 0;
std::atomic<Child*> guarded_child = nullptr;
std::atomic<int> first_crash = no_crash;
thread_local bool has_thrown_for_crash = false;

/// A number as an argument of exec, made without allocating.
class NumberArgument {
public:
    explicit NumberArgument(int number) { std::to_chars(digits_.data(), &digits_.back(), number); }
    const char* text() const { return digits_.data(); }

private:
    std::array<char, 16> digits_{};
};

/// Forked helpers inherit the handlers, but have no child to stand in for.
bool is_guarded_process() {
    return guarded_process == ::getpid();
}

/// It runs on the first thread, in a signal handler, and returns only if the exec fails.
void become_stand_in(Child& child) {
    if (child.is_held()) {
        child.release();
    }
    // Stderr may have been opened again, and then closes at an exec.
    ::fcntl(STDERR_FILENO, F_SETFD, 0);
    ::execl("/proc/self/exe", program_invocation_name, stand_in_argument, NumberArgument(child.pid()).text(),
            NumberArgument(first_crash).text(), NumberArgument(child.status().value_or(-1)).text(), nullptr);
}

/// The exec is left to the first thread, because only that one uses the child, and because its end would send the
/// program a parent's death signal.
void hand_over_after(int crash) {
    Child* const child = guarded_child;
    if (child == nullptr || !is_guarded_process()) {
        return;
    }
    int none = no_crash;
    first_crash.compare_exchange_strong(none, crash);
    if (::syscall(SYS_gettid) == ::getpid()) {
        become_stand_in(*child);
        return;
    }
    ::syscall(SYS_tgkill, ::getpid(), ::getpid(), SIGABRT);
    while (true) {
        ::pause();
    }
}

void on_fatal_signal(int signal, siginfo_t* info, void* /*context*/) {
    const bool lacks_memory = errno == ENOMEM;
    const bool is_crash = is_guarded_process() && (info->si_code > 0 || info->si_pid == ::getpid());
    // Where nothing catches the exception, the thread aborts and comes here for a second time.
    if (is_crash && lacks_memory && first_crash == no_crash && !std::exchange(has_thrown_for_crash, true)) {
        throw std::bad_alloc();
    }
    if (is_crash) {
        hand_over_after(signal);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

CrashGuard::CrashGuard(Child* child) {
    guarded_child = child;
    guarded_process = ::getpid();
    std::atexit([] { hand_over_after(called_exit); });
    struct sigaction action {};
    action.sa_sigaction = on_fatal_signal;
    // A handler that throws never returns, so the signal would stay blocked.
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
        struct sigaction earlier {};
        ::sigaction(signal, nullptr, &earlier);
        // A sanitizer's handler has more to tell.
        if ((earlier.sa_flags & SA_SIGINFO) == 0) {
            ::sigaction(signal, &action, nullptr);
            caught_signals_.push_back(signal);
        }
    }
}

CrashGuard::~CrashGuard() {
    guarded_process = 0;
    for (const int signal : caught_signals_) {
        std::signal(signal, SIG_DFL);
    }
}

} // namespace memsample
