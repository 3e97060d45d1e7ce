#include "sources/target.hpp"

#include "support/number_list.hpp"

#include <fcntl.h>
#include <linux/capability.h>

#include <algorithm>

namespace memsample {
namespace {

void require_level(const SystemRoot& root, int level, std::string_view wish) {
    if (!perf_allows(root, level)) {
        const std::int64_t paranoid = root.number("proc/sys/kernel/perf_event_paranoid").value_or(2);
        throw Unavailable(
            "sampling {} needs kernel.perf_event_paranoid to be {} or less, and it is {}. Run as root, give "
            "memsample {}, or run `sudo sysctl kernel.perf_event_paranoid={}`",
            wish, level, paranoid, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", level);
    }
}

} // namespace

bool perf_allows(const SystemRoot& root, int level) {
    const std::int64_t paranoid = root.number("proc/sys/kernel/perf_event_paranoid").value_or(level);
    return paranoid <= level || root.has_capability(CAP_SYS_ADMIN) ||
           (paranoid <= 2 && root.has_capability(CAP_PERFMON));
}

Attachment::Attachment(const SystemRoot& root, Target target, const std::vector<int>& cpus)
    : root_(root), target_(std::move(target)), has_all_cpus_(cpus.empty()) {
    const std::vector<int> online = root.online_cpus();
    for (const int cpu : cpus) {
        if (!std::ranges::binary_search(online, cpu)) {
            throw Error("CPU {} is not online; these are: {}", cpu, format_number_list({online.begin(), online.end()}));
        }
    }
    if (target_.is_tasks()) {
        find_tasks();
        add_descendants();
    } else if (target_.cgroup.empty()) {
        require_level(root, 0, "the whole machine");
        description_ = "all processes";
        stem_ = "system";
    } else {
        const std::filesystem::path folder = find_cgroup(root, target_.cgroup);
        require_level(root, 0, "a cgroup");
        cgroup_ = File(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!cgroup_) {
            throw Error("cannot open {}: {}", folder.string(), errno_text());
        }
        description_ = "cgroup " + target_.cgroup;
        stem_ = (folder / "").parent_path().filename();
    }
    if (!target_.is_tasks() && !root.has_capability(CAP_SYS_PTRACE)) {
        warning_ =
            "without CAP_SYS_PTRACE, other users' processes that are already running get no names of code or data";
    }
    if (!cpus.empty()) {
        description_ += " on CPUs " + format_number_list({cpus.begin(), cpus.end()});
    }
}

bool Attachment::may_read(std::uint32_t tid) const {
    return static_cast<bool>(File(::open(root_.path(fmt::format("proc/{}/maps", tid)).c_str(), O_RDONLY | O_CLOEXEC)));
}

void Attachment::find_tasks() {
    constexpr std::size_t most_named = 4;
    const bool is_threads = !target_.tids.empty();
    const char* const noun = is_threads ? "thread" : "process";
    std::vector<std::string> names;
    for (const std::uint32_t number : is_threads ? target_.tids : target_.pids) {
        const auto identity = read_identity(root_, number);
        const std::uint32_t tid = identity && !is_threads ? identity->pid : number;
        const auto state = read_state(root_, tid);
        if (!identity || !state || state->has_ended) {
            throw Error("there is no running {} {}", noun, number);
        }
        if (std::ranges::count(watched_, tid, &Watched::tid) > 0) {
            continue;
        }
        if (!may_read(tid)) {
            const std::string cause =
                fmt::format("{} {} is user {}'s, or is not dumpable", noun, tid, user_name(identity->uid));
            if (!root_.has_capability(CAP_PERFMON)) {
                throw Unavailable("{}; attach as that user, as root, or with CAP_PERFMON and CAP_SYS_PTRACE", cause);
            }
            warning_ = cause + ", so without CAP_SYS_PTRACE its code and data get no names";
        }
        watched_.push_back({tid, *state, *state});
        if (std::ranges::count(processes_, identity->pid) == 0) {
            processes_.push_back(identity->pid);
        }
        if (names.size() <= most_named) {
            names.push_back(names.size() < most_named ? fmt::format("{} ({})", tid, identity->command) : "...");
        }
        stem_ = stem_.empty() ? identity->command : stem_;
    }
    std::ranges::replace(stem_, '/', '-');
    description_ = fmt::format("{}{} {}", noun, names.size() == 1 ? "" : is_threads ? "s" : "es", join(names, ", "));
}

std::vector<std::uint32_t> Attachment::descendants() const {
    if (!target_.has_descendants || target_.pids.empty()) {
        return {};
    }
    return list_descendants(root_, {processes_.begin(), processes_.begin() + std::ssize(watched_)});
}

void Attachment::add_descendants() {
    std::size_t refused = 0;
    for (const std::uint32_t pid : descendants()) {
        const std::optional<TaskState> state = read_state(root_, pid);
        if (!state || state->has_ended) {
            continue;
        }
        if (may_sample(pid)) {
            descendants_.push_back({pid, *state, *state});
            processes_.push_back(pid);
        } else {
            ++refused;
        }
    }
    if (!descendants_.empty()) {
        description_ += fmt::format(" and {} descendant{}", descendants_.size(), descendants_.size() == 1 ? "" : "s");
    }
    if (refused > 0) {
        warning_ =
            fmt::format("{} of the descendants belong to another user or are not dumpable, and are left out", refused);
    }
}

bool Attachment::may_sample(std::uint32_t pid) const {
    return may_read(pid) || root_.has_capability(CAP_PERFMON);
}

std::vector<std::uint32_t> Attachment::threads() const {
    if (!target_.tids.empty()) {
        return target_.tids;
    }
    // A child that was forked just before its parent got its events has inherited none.
    std::set<std::uint32_t> pids(processes_.begin(), processes_.end());
    std::ranges::copy_if(descendants(), std::inserter(pids, pids.end()),
                         [this](std::uint32_t pid) { return may_sample(pid); });
    std::vector<std::uint32_t> tids;
    for (const std::uint32_t pid : pids) {
        std::ranges::copy(list_threads(root_, pid), std::back_inserter(tids));
    }
    return tids;
}

bool Attachment::has_ended() {
    for (Watched& task : watched_) {
        const auto state = task.last.has_ended ? std::nullopt : read_state(root_, task.tid);
        if (state && state->start_ticks == task.first.start_ticks) {
            task.last = *state;
        } else {
            task.last.has_ended = true;
        }
    }
    return !watched_.empty() && std::ranges::all_of(watched_, [](const Watched& task) { return task.last.has_ended; });
}

std::optional<CpuTimes> Attachment::cpu_times() const {
    if (target_.pids.empty() || !has_all_cpus_) {
        return std::nullopt;
    }
    std::vector<Watched> tasks = watched_;
    for (const Watched& descendant : descendants_) {
        const std::optional<TaskState> state = read_state(root_, descendant.tid);
        // Its parent may have taken over the time of its whole life.
        if (!state || state->start_ticks != descendant.first.start_ticks) {
            return std::nullopt;
        }
        tasks.push_back({descendant.tid, descendant.first, *state});
    }
    CpuTimes times;
    for (const Watched& task : tasks) {
        times.user += task.last.times.user - task.first.times.user;
        times.system += task.last.times.system - task.first.times.system;
    }
    return times;
}

void Attachment::adapt(SourcePlan& plan) const {
    for (PlannedEvent& event : plan.events) {
        event.attr.inherit = !target_.pids.empty() && !event.role.samples_whole_cpu ? 1 : 0;
        event.role.samples_whole_cpu = event.role.samples_whole_cpu && target_.is_tasks();
    }
}

void include_kernel(SourcePlan& plan, const SystemRoot& root) {
    require_level(root, 1, "the kernel");
    for (PlannedEvent& event : plan.events) {
        event.attr.exclude_kernel = 0;
        event.role.only_user_space = false;
        event.stream.has_kernel = true;
    }
}

} // namespace memsample
