#include "recorder/record_filter.hpp"

namespace memsample {

void RecordFilter::follow_only(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& tids) {
    pids_.emplace(pids.begin(), pids.end());
    tids_ = {tids.begin(), tids.end()};
}

bool RecordFilter::follows(std::uint32_t pid) const {
    // All the processes outside our pid namespace have the number 0, so their mappings can't be told apart.
    return pid != 0 && (!pids_ || pids_->contains(pid));
}

bool RecordFilter::passes(const SampleRecord& sample, const EventRole& role) {
    if ((pids_ && !follows(sample.pid)) || (!tids_.empty() && !tids_.contains(sample.tid))) {
        return false;
    }
    return !may_have_doubles_ ||
           first_passes_[sample.tid].try_emplace({sample.cpu.value_or(0), role.stream}, role.pass).first->second ==
               role.pass;
}

bool RecordFilter::passes(const TaskRecord& task) {
    if (task.is_exit) {
        first_passes_.erase(task.tid);
    } else if (pids_ && task.pid == task.tid) {
        // The number may have been a followed process's.
        pids_->erase(task.pid);
        if (tids_.empty() && follows(task.parent_pid)) {
            pids_->insert(task.pid);
        }
    }
    return follows(task.pid);
}

bool RecordFilter::passes(const PerfRecord& record, const EventRole& role) {
    return std::visit(
        [&]<class Body>(const Body& body) {
            if constexpr (std::is_same_v<Body, SampleRecord>) {
                return passes(body, role);
            } else if constexpr (std::is_same_v<Body, TaskRecord>) {
                return passes(body);
            } else if constexpr (requires { body.pid; }) {
                return follows(body.pid);
            } else {
                return true;
            }
        },
        record.body);
}

} // namespace memsample
