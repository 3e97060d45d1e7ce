#pragma once

#include "os/proc.hpp"
#include "support/file.hpp"

#include <functional>

namespace memsample {

struct ChildExit {
    int status = 0; ///< as a shell reports it
    CpuTimes times;
    std::uint64_t peak_rss = 0;
    std::uint64_t minor_faults = 0;
};

/// A command that is forked at once, and held before its exec until events are attached to it.
/// It gets the environment, limits, descriptors and signal state that this process had at the
/// fork, so create it before changing any of those, and before starting threads.
class Child {
public:
    /// `prepare` runs in the child, just after the fork.
    explicit Child(const std::vector<std::string>& command, const std::function<void()>& prepare = {});
    /// Takes over one that was released before this process's last exec.
    explicit Child(pid_t pid) : pid_(pid) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    /// A child that was never released exits without running the command. Any other runs on.
    ~Child();

    pid_t pid() const { return pid_; }
    bool is_held() const { return static_cast<bool>(channel_); }
    /// Lets it go, and calls `while_waiting` now and then until its exec. Returns the errno of a failed exec, or 0.
    int release(const std::function<void()>& while_waiting = {});
    /// The signal that has stopped it; 0 unless it is stopped now.
    int stop_signal() const;
    /// None if it still runs. Once it has ended, don't ask again.
    std::optional<ChildExit> poll_exit();
    /// As a shell reports it; none until `poll_exit` has seen its end. A signal handler may ask.
    std::optional<int> status() const;

private:
    pid_t pid_ = -1;
    File channel_;
    int wait_status_ = -1; ///< the kernel writes it, so no signal can come between the wait and its result
};

/// The file that a Child would execute for this command; empty if there is none.
std::filesystem::path find_program(const std::string& command);
/// For the errno that Child::release returns.
std::string cannot_run_text(const std::string& command, int error);

} // namespace memsample
