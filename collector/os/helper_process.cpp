#include "os/helper_process.hpp"

#include "os/inherited_descriptors.hpp"
#include "os/system_root.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace memsample {
namespace {

/// Under the recorder's name, `pkill memsample` would hit the helper too.
void rename_this_process(std::string_view name) {
    const std::size_t room = SystemRoot().text("proc/self/cmdline").value_or("").size();
    ::prctl(PR_SET_NAME, std::string(name).c_str());
    if (room > 0) {
        std::memset(program_invocation_name, 0, room);
        name.copy(program_invocation_name, room - 1);
    }
}

/// glibc has `closefrom` only since 2.34.
void close_from(int first) {
    // The listing needs a descriptor itself, and none may be free.
    ::close(first);
    std::error_code ignored;
    for (const int descriptor : descriptors_in("/proc/self/fd", ignored)) {
        if (descriptor >= first) {
            ::close(descriptor);
        }
    }
}

} // namespace

HelperProcess::HelperProcess(std::string_view name, int descriptor, const std::function<void()>& work) {
    const pid_t maker = ::getpid();
    const pid_t forked = ::fork();
    if (forked != 0) {
        pid_ = std::max(forked, 0);
        return;
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const bool has_descriptor = ::dup2(descriptor, STDIN_FILENO) == STDIN_FILENO;
    try {
        close_from(has_descriptor ? STDIN_FILENO + 1 : STDIN_FILENO);
        rename_this_process(name);
        if (::getppid() == maker) {
            work();
        }
    } catch (const std::exception&) {
        // The copy must never return into the recorder's own work.
        ::_exit(EXIT_FAILURE);
    }
    ::_exit(EXIT_SUCCESS);
}

HelperProcess::~HelperProcess() {
    if (pid_ != 0) {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

} // namespace memsample
