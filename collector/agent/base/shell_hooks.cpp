// `system` and `popen`. The C library's own start the shell where no hook can add to its environment. So unless a
// tracer sees that, these do what POSIX asks of them, with the agent's posix_spawn.

#include "base/c_library.hpp"
#include "base/environment.hpp"
#include "base/exec_hooks.hpp"
#include "base/process.hpp"
#include "base/signals.hpp"
#include "base/tracer_link.hpp"
#include "support/page_size.hpp"

#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

namespace memsample::agent {
namespace {

/// Holds the pid of the process whose thread has it, so that a forked child finds it free.
std::atomic<int> shell_lock = 0;

class ShellLock {
public:
    ShellLock() {
        const auto pid = static_cast<int>(system_call(SYS_getpid));
        while (shell_lock.exchange(pid) == pid) {
            system_call(SYS_futex, &shell_lock, FUTEX_WAIT_PRIVATE, pid, nullptr);
        }
    }
    ShellLock(const ShellLock&) = delete;
    ShellLock& operator=(const ShellLock&) = delete;
    ~ShellLock() {
        shell_lock = 0;
        system_call(SYS_futex, &shell_lock, FUTEX_WAKE_PRIVATE, 1);
    }
};

bool stands_in_for(Hook hook, long command) {
    return command != 0 && !tracer::is_running() && recorder_listens() && is_next_the_c_library(hook) &&
           may_follow_exec();
}

/// Returns an error number.
int spawn_shell(pid_t& child, long command, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes) {
    // Newer versions keep a command from being taken for an option.
    const bool ends_options = ::strverscmp(::gnu_get_libc_version(), "2.38") >= 0;
    const char* const text = std::bit_cast<const char*>(command);
    const std::array<const char*, 5> arguments{"sh", "-c", ends_options ? "--" : text, ends_options ? text : nullptr};
    Words words{as_word(&child),     as_word("/bin/sh"),        as_word(actions),
                as_word(attributes), as_word(arguments.data()), as_word(environ)};
    return static_cast<int>(start_program(Hook::of_posix_spawn, words, {1, 5}));
}

/// -1 on failure. Only with `may_cancel` is it a cancellation point.
int wait_for_status(pid_t child, bool may_cancel) {
    int state = 0;
    if (!may_cancel) {
        ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    }
    int status = -1;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (!may_cancel) {
        ::pthread_setcancelstate(state, nullptr);
    }
    return status;
}

/// The keyboard's signals are ignored for as long as any thread waits in `system`.
class KeyboardSignals {
public:
    /// Returns those that the shell must get back.
    std::uint64_t ignore() {
        const ShellLock lock;
        std::uint64_t were_heeded = 0;
        for (std::size_t index = 0; index < signals.size(); ++index) {
            if (waiting_ == 0) {
                saved_[index] = action_of(signals[index]);
                set_action(signals[index], {ignoring_handler});
            }
            were_heeded |= saved_[index].handler != ignoring_handler ? bit_for(signals[index]) : 0;
        }
        ++waiting_;
        return were_heeded;
    }
    void restore() {
        const ShellLock lock;
        --waiting_;
        for (std::size_t index = 0; waiting_ == 0 && index < signals.size(); ++index) {
            set_action(signals[index], saved_[index]);
        }
    }

private:
    static constexpr std::array signals{SIGINT, SIGQUIT};

    std::array<KernelAction, signals.size()> saved_{};
    int waiting_ = 0;
};
constinit KeyboardSignals keyboard_signals;

void abandon_command(void* child) {
    system_call(SYS_kill, *static_cast<pid_t*>(child), SIGKILL);
    wait_for_status(*static_cast<pid_t*>(child), false);
    keyboard_signals.restore();
}

int wait_for_command(pid_t& child) {
    if (!has_thread_library()) {
        return wait_for_status(child, true);
    }
    _pthread_cleanup_buffer cleanup{};
    c_library.push_cleanup(&cleanup, abandon_command, &child);
    const int status = wait_for_status(child, true);
    c_library.pop_cleanup(&cleanup, 0);
    return status;
}

int run_command(long command) {
    constexpr int shell_not_found = 127;
    posix_spawnattr_t attributes{};
    attributes.__flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
    attributes.__sd.__val[0] = keyboard_signals.ignore();
    const std::uint64_t mask = attributes.__ss.__val[0] = change_mask(SIG_BLOCK, bit_for(SIGCHLD));
    int status = W_EXITCODE(shell_not_found, 0);
    pid_t child = 0;
    const int error = spawn_shell(child, command, nullptr, &attributes);
    if (error == 0) {
        status = wait_for_command(child);
    }
    keyboard_signals.restore();
    change_mask(SIG_SETMASK, mask);
    errno = error != 0 ? error : errno;
    return status;
}

/// A stream from `popen`. Every `fclose` looks through them without the lock, so they are reused and never freed.
struct CommandPipe {
    std::atomic<FILE*> stream;
    int descriptor;
    pid_t child;
    CommandPipe* next;
};
std::atomic<CommandPipe*> command_pipes = nullptr;

CommandPipe* find_pipe(const FILE* stream) {
    CommandPipe* pipe = command_pipes;
    while (pipe != nullptr && pipe->stream != stream) {
        pipe = pipe->next;
    }
    return pipe;
}

/// Needs the lock. Null if there is no memory.
CommandPipe* unused_pipe() {
    constexpr std::size_t count = smallest_page_bytes / sizeof(CommandPipe);
    if (find_pipe(nullptr) == nullptr) {
        auto* const pipes = static_cast<CommandPipe*>(reserve_memory(count * sizeof(CommandPipe), {}));
        for (std::size_t index = 0; pipes != nullptr && index < count; ++index) {
            pipes[index].next = command_pipes;
            command_pipes = &pipes[index];
        }
    }
    return find_pipe(nullptr);
}

/// Starts the shell with `far_end` as its descriptor `target`, and without the streams of earlier calls.
bool connect_command(long command, FILE* stream, int far_end, int target) {
    const ShellLock lock;
    CommandPipe* const pipe = unused_pipe();
    if (far_end == target) {
        // Before glibc 2.29, a copy of a descriptor onto itself would still close at the exec.
        system_call(SYS_fcntl, far_end, F_SETFD, 0);
    }
    posix_spawn_file_actions_t actions{};
    bool is_ready = pipe != nullptr && ::posix_spawn_file_actions_adddup2(&actions, far_end, target) == 0;
    for (const CommandPipe* other = command_pipes; is_ready && other != nullptr; other = other->next) {
        is_ready = other->stream == nullptr || other->descriptor == target ||
                   ::posix_spawn_file_actions_addclose(&actions, other->descriptor) == 0;
    }
    const bool has_child = is_ready && spawn_shell(pipe->child, command, &actions, nullptr) == 0;
    ::posix_spawn_file_actions_destroy(&actions);
    if (has_child) {
        pipe->descriptor = ::fileno(stream);
        pipe->stream = stream;
    }
    return has_child;
}

long open_command(const Words& words) {
    const std::string_view mode = std::bit_cast<const char*>(words[1]);
    const auto has = [mode](char letter) { return mode.find(letter) != std::string_view::npos; };
    if (has('r') == has('w') || mode.find_first_not_of("rwe") != std::string_view::npos) {
        // It fails, and knows best how.
        return forward(Hook::of_popen, words);
    }
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        return 0;
    }
    const int target = has('r') ? STDOUT_FILENO : STDIN_FILENO;
    const int near_end = ends[1 - target];
    FILE* const stream = ::fdopen(near_end, has('r') ? "r" : "w");
    const bool has_child = stream != nullptr && connect_command(words[0], stream, ends[target], target);
    system_call(SYS_close, ends[target]);
    if (!has_child) {
        stream != nullptr ? call_next<long>(Hook::of_fclose, stream) : system_call(SYS_close, near_end);
        errno = ENOMEM;
        return 0;
    }
    system_call(SYS_fcntl, near_end, F_SETFD, has('e') ? FD_CLOEXEC : 0);
    return as_word(stream);
}

/// glibc's `fclose` and `pclose` are one: either waits for the command.
int close_stream(Hook hook, FILE* stream) {
    CommandPipe* const pipe = stream != nullptr ? find_pipe(stream) : nullptr;
    if (pipe == nullptr) {
        return call_next<int>(hook, stream);
    }
    const pid_t child = pipe->child;
    {
        // A shell that starts before the descriptor is closed must not inherit it.
        const ShellLock lock;
        system_call(SYS_fcntl, pipe->descriptor, F_SETFD, FD_CLOEXEC);
        pipe->stream = nullptr;
    }
    const int result = call_next<int>(hook, stream);
    const int status = wait_for_status(child, false);
    return status != 0 ? status : result;
}

} // namespace

DEFINE_HOOK(system, stands_in_for(Hook::of_system, a) ? run_command(a) : tracer::watch(Hook::of_system, words))
DEFINE_HOOK(popen, stands_in_for(Hook::of_popen, a) ? open_command(words) : tracer::watch(Hook::of_popen, words))

int hook_pclose(FILE* stream) EXPORTED_AS(pclose);
int hook_pclose(FILE* stream) {
    return close_stream(Hook::of_pclose, stream);
}

int hook_fclose(FILE* stream) EXPORTED_AS(fclose);
int hook_fclose(FILE* stream) {
    return close_stream(Hook::of_fclose, stream);
}

} // namespace memsample::agent
