#include "os/child.hpp"

#include "os/clock.hpp"
#include "support/text.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace memsample {
namespace {

[[noreturn]] void exec_when_released(int channel, const std::vector<char*>& arguments) {
    char go = 0;
    if (::read(channel, &go, 1) != 1) {
        ::_exit(EXIT_FAILURE);
    }
    ::execvp(arguments.front(), arguments.data());
    const int error = errno;
    ::send(channel, &error, sizeof error, MSG_NOSIGNAL);
    ::_exit(error == ENOENT || error == ENOTDIR ? 127 : 126);
}

} // namespace

Child::Child(const std::vector<std::string>& command, const std::function<void()>& prepare) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw Error("cannot start {}: {}", command.front(), errno_text());
    }
    channel_ = File(ends[0]);
    const File far_end(ends[1]);
    pid_ = ::fork();
    if (pid_ == 0) {
        ::close(ends[0]);
        if (prepare) {
            prepare();
        }
        exec_when_released(ends[1], arguments);
    }
    if (pid_ < 0) {
        throw Error("cannot start {}: {}", command.front(), errno_text());
    }
    // Were it ignored, as the child may have inherited it, there would be no status to wait for.
    std::signal(SIGCHLD, SIG_DFL);
}

Child::~Child() {
    if (channel_) {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

int Child::release(const std::function<void()>& while_waiting) {
    constexpr int patience_ms = 50;
    ::send(channel_.descriptor(), "!", 1, MSG_NOSIGNAL);
    const File channel = std::move(channel_);
    for (pollfd answer{channel.descriptor(), POLLIN, 0}; while_waiting && ::poll(&answer, 1, patience_ms) == 0;) {
        while_waiting();
    }
    int error = 0;
    return ::read(channel.descriptor(), &error, sizeof error) == sizeof error ? error : 0;
}

int Child::stop_signal() const {
    siginfo_t info{};
    const bool has_answer = ::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG | WNOWAIT) == 0;
    return has_answer && info.si_code == CLD_STOPPED ? info.si_status : 0;
}

std::optional<int> Child::status() const {
    if (wait_status_ < 0) {
        return std::nullopt;
    }
    return WIFSIGNALED(wait_status_) ? 128 + WTERMSIG(wait_status_) : WEXITSTATUS(wait_status_);
}

std::optional<ChildExit> Child::poll_exit() {
    rusage usage{};
    if (::wait4(pid_, &wait_status_, WNOHANG, &usage) != pid_) {
        return std::nullopt;
    }
    return ChildExit{*status(),
                     {to_nanoseconds(usage.ru_utime), to_nanoseconds(usage.ru_stime)},
                     static_cast<std::uint64_t>(usage.ru_maxrss) * kib,
                     static_cast<std::uint64_t>(usage.ru_minflt)};
}

std::filesystem::path find_program(const std::string& command) {
    const char* const folders = std::getenv("PATH");
    for (const std::string& folder : split(command.find('/') != std::string::npos ? ""
                                           : folders != nullptr                   ? folders
                                                                                  : "/bin:/usr/bin",
                                           ':')) {
        std::error_code ignored;
        if (auto path = std::filesystem::path(folder) / command;
            ::access(path.c_str(), X_OK) == 0 && is_regular_file(path, ignored)) {
            return path;
        }
    }
    return {};
}

std::string cannot_run_text(const std::string& command, int error) {
    return fmt::format("cannot run {}: {}", command, error == ENOENT ? "command not found" : errno_text(error));
}

} // namespace memsample
