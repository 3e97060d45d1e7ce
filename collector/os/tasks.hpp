// Who a running process is, from /proc.
#pragma once

#include "os/proc.hpp"

#include <set>

namespace memsample {

struct TaskIdentity {
    std::string command;
    std::uint32_t pid = 0;       ///< of its process
    std::uint32_t inner_pid = 0; ///< as its own pid namespace numbers it
    std::uint32_t uid = 0;       ///< effective
    std::string cgroup;
    std::uint32_t inner_tid = 0; ///< of the thread itself, in that namespace
};

/// None if it has gone.
std::optional<TaskIdentity> read_identity(const SystemRoot& root, std::uint32_t tid);

struct TaskState {
    std::uint64_t start_ticks = 0; ///< tells it from a later one with its number
    bool has_ended = false;        ///< though its parent has yet to hear of it
    CpuTimes times;                ///< with the children that it has waited for
};

std::optional<TaskState> read_state(const SystemRoot& root, std::uint32_t tid);

/// Of that thread alone, in nanoseconds; 0 if it has gone.
std::uint64_t thread_user_time(const SystemRoot& root, std::uint32_t tid);

/// Where its threads ran last, but for those that would not give way to an ordinary thread.
std::set<int> last_cpus_of(const SystemRoot& root, std::uint32_t pid);

/// Whether a signal or a debugger has stopped the process.
bool is_stopped(const SystemRoot& root, std::uint32_t pid);

std::vector<std::uint32_t> list_threads(const SystemRoot& root, std::uint32_t pid);

/// The children of these processes, and theirs, but for this process and its own. Parents come first.
std::vector<std::uint32_t> list_descendants(const SystemRoot& root, const std::vector<std::uint32_t>& pids);

/// Its name, or else its number.
std::string user_name(std::uint32_t uid);

/// The folder of a cgroup in the hierarchy that perf_event follows, v1 or v2. `name` is relative to that, or absolute.
std::filesystem::path find_cgroup(const SystemRoot& root, const std::string& name);

} // namespace memsample
