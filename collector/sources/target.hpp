#pragma once

#include "os/tasks.hpp"
#include "sources/plan.hpp"

namespace memsample {

/// What to sample that is running already. At most one of these is set.
struct Target {
    std::vector<std::uint32_t> pids;
    std::vector<std::uint32_t> tids;
    std::string cgroup;
    bool is_machine = false;
    bool has_descendants = true; ///< of `pids`: those that run already. Later ones are always followed.

    bool is_tasks() const { return !pids.empty() || !tids.empty(); }
    bool is_set() const { return is_tasks() || !cgroup.empty() || is_machine; }
};

/// Whether this process may do what needs kernel.perf_event_paranoid to be `level` or less.
bool perf_allows(const SystemRoot& root, int level);

/// A target that exists, and what becomes of it.
class Attachment {
public:
    /// Throws if there is no such target, or if it is out of this user's reach.
    Attachment(const SystemRoot& root, Target target, const std::vector<int>& cpus);

    const Target& target() const { return target_; }
    /// Of the chosen processes or threads, and then their descendants.
    const std::vector<std::uint32_t>& processes() const { return processes_; }
    /// The processes or threads that the user named.
    std::size_t chosen_count() const { return watched_.size(); }
    /// The ones to sample, as they are now.
    std::vector<std::uint32_t> threads() const;
    /// Empty unless the target is a cgroup.
    const File& cgroup() const { return cgroup_; }

    const std::string& description() const { return description_; }
    /// A word for the start of a file's name.
    const std::string& stem() const { return stem_; }
    /// What will be missing; empty if nothing.
    const std::string& warning() const { return warning_; }

    /// Looks at the chosen processes or threads, and not at their descendants. A machine or a cgroup never ends.
    bool has_ended();
    /// Since the attachment, as of the last look; none unless the samples cover just that time.
    std::optional<CpuTimes> cpu_times() const;

    /// Makes a plan for a launched program fit this target.
    void adapt(SourcePlan& plan) const;

private:
    struct Watched {
        std::uint32_t tid;
        TaskState first;
        TaskState last;
    };

    void find_tasks();
    void add_descendants();
    /// As they are now; none unless the target has them.
    std::vector<std::uint32_t> descendants() const;
    bool may_read(std::uint32_t tid) const;
    bool may_sample(std::uint32_t pid) const;

    const SystemRoot& root_;
    Target target_;
    bool has_all_cpus_;
    std::vector<std::uint32_t> processes_;
    std::vector<Watched> watched_;
    std::vector<Watched> descendants_; ///< as they were at the attachment
    File cgroup_;
    std::string description_;
    std::string stem_;
    std::string warning_;
};

/// Throws if this user may not.
void include_kernel(SourcePlan& plan, const SystemRoot& root);

} // namespace memsample
