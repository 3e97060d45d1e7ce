#include "support/subprocess.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace memsample::test {
namespace {

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

File capture_file() {
    File file(::memfd_create("capture", MFD_CLOEXEC));
    ::fcntl(file.descriptor(), F_SETFL, O_APPEND);
    return file;
}

std::string contents_of(const File& file) {
    return std::string(as_text(file.read_at(0, file.size())));
}

} // namespace

Words operator+(Words left, const Words& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

Subprocess::Subprocess(const Words& command, const Launch& launch)
    : out_(capture_file()), err_(capture_file()), started_(seconds_now()), pid_(::fork()) {
    if (pid_ != 0) {
        ::setpgid(pid_, pid_);
        return;
    }
    ::setpgid(0, 0);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(out_.descriptor(), STDOUT_FILENO);
    ::dup2(err_.descriptor(), STDERR_FILENO);
    std::signal(SIGINT, SIG_DFL);
    ::unsetenv("DEBUGINFOD_URLS");
    for (const std::string& setting : launch.environment) {
        ::putenv(const_cast<char*>(setting.c_str()));
    }
    std::vector<char*> arguments;
    for (const std::string& word : command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);
    if (launch.directory.empty() || ::chdir(launch.directory.c_str()) == 0) {
        if (launch.before_exec) {
            launch.before_exec();
        }
        ::execvp(arguments.front(), arguments.data());
    }
    ::_exit(127);
}

Subprocess::~Subprocess() {
    ::kill(-pid_, SIGKILL);
    if (!ended_) {
        ::waitpid(pid_, nullptr, 0);
    }
}

std::string Subprocess::out() const {
    return contents_of(out_);
}

std::string Subprocess::err() const {
    return contents_of(err_);
}

Result Subprocess::wait() {
    int status = 0;
    rusage usage{};
    ::wait4(pid_, &status, 0, &usage);
    ended_ = true;
    const double seconds = seconds_now() - started_;
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), out(), err(), seconds,
            static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

Result run(const Words& command, const Launch& launch) {
    return Subprocess(command, launch).wait();
}

bool is_installed(const std::string& program) {
    return run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

bool has_library(const std::string& name) {
    return run({"env", "LD_PRELOAD=" + name, "true"}).err.empty();
}

std::string mimalloc_library() {
    return has_library("libmimalloc.so.3") ? "libmimalloc.so.3" : "libmimalloc.so.2";
}

bool eventually(const std::function<bool()>& condition) {
    for (const double deadline = seconds_now() + 60; seconds_now() < deadline;) {
        if (condition()) {
            return true;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
}

} // namespace memsample::test
