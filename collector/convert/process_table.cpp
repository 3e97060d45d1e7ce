#include "convert/process_table.hpp"

#include "convert/jit_code.hpp"
#include "convert/own_memory.hpp"
#include "support/text.hpp"

#include <sys/mman.h>

namespace memsample {

void LiveProcess::shrink_large_region(Id region, Extent gone) {
    const auto found = large_regions.find(region);
    if (found == large_regions.end()) {
        return;
    }
    Extent& extent = found->second;
    if (gone.begin <= extent.begin) {
        extent.begin = std::max(extent.begin, gone.end);
    } else if (gone.end >= extent.end) {
        extent.end = std::min(extent.end, gone.begin);
    }
    if (extent.begin >= extent.end) {
        large_regions.erase(found);
    }
}

void ProcessTable::succeed(ProcessTable& earlier) {
    processes_ = std::exchange(earlier.processes_, {});
    exits_ = std::exchange(earlier.exits_, {});
    losses_ = earlier.losses_;
    rank_plus_one_ = earlier.rank_plus_one_;
    // An exit may have been lost. The records of one that has only just gone are still to come.
    for (auto next = processes_.begin(); next != processes_.end();) {
        LiveProcess& process = next->second;
        if (std::exchange(process.was_missing, !surroundings_.identity(next->first)) && process.was_missing) {
            next = processes_.erase(next);
            continue;
        }
        process.record.id = ++last_process_;
        process.record.parent = 0;
        process.space.forget_regions();
        process.stray_regions = {};
        process.large_regions.clear();
        for (auto& [tid, thread] : process.threads) {
            thread.id = 0;
        }
        writer_.add(process.record);
        ++next;
    }
}

LiveProcess& ProcessTable::start_process(std::uint32_t pid, const LiveProcess* origin, const std::string& command,
                                         std::uint64_t time) {
    const Process inherited = origin != nullptr ? origin->record : Process{};
    LiveProcess fresh{
        .record = {++last_process_, pid, inherited.id, time, command, inherited.user, inherited.cgroup, rank_plus_one_},
        .anonymous_code = CodeFile::anonymous(pid),
        .losses_seen = losses_};
    fresh.threads[pid].name = command;
    writer_.add(fresh.record);
    return processes_.insert_or_assign(pid, std::move(fresh)).first->second;
}

void ProcessTable::identify(LiveProcess& process, std::uint64_t time) {
    // A new process often changes its user or its cgroup before it settles.
    const std::uint64_t pause =
        std::clamp(time - std::min(time, process.record.start_time), 40 * millisecond, 4 * second) / 2;
    if (process.identified_at != 0 && time < process.identified_at + pause) {
        return;
    }
    const bool is_first_look = std::exchange(process.identified_at, time) == 0;
    Process& record = process.record;
    // With another name, it has gone on to another program since, or its number is another's.
    const auto is_its = [&](const std::optional<TaskIdentity>& found) {
        return found && (record.command.empty() || trim(record.command) == found->command);
    };
    std::optional<TaskIdentity> identity = surroundings_.identity(record.pid);
    if (!is_its(identity) && is_first_look && !record.command.empty()) {
        identity = surroundings_.identity_at_exec(record.pid);
    }
    if (!identity || !is_its(identity)) {
        return;
    }
    const std::string user = surroundings_.user_name(identity->uid);
    if (record.command.empty() || record.user != user || record.cgroup != identity->cgroup) {
        record.command = record.command.empty() ? identity->command : record.command;
        record.user = user;
        record.cgroup = identity->cgroup;
        writer_.add(record);
    }
}

LiveProcess& ProcessTable::process(std::uint32_t pid, std::uint64_t time) {
    const auto found = processes_.find(pid);
    const bool is_known = found != processes_.end();
    LiveProcess& process = is_known ? found->second : start_process(pid, nullptr, "", time);
    identify(process, time);
    if (!is_known || (process.losses_seen != losses_ && time >= process.long_list_due)) {
        process.losses_seen = losses_;
        const std::vector<MmapRecord> mappings = read_mappings(process, time);
        if (!is_known) {
            infer_former_code(mappings, process.space, surroundings_);
        }
        for (const MmapRecord& record : mappings) {
            const Mapping* const known = process.space.find(record.start);
            if (known != nullptr && known->name == own_name) {
                continue;
            }
            const bool executable = (record.protection & PROT_EXEC) != 0;
            if (known == nullptr || known->end < record.start + record.size || (known->code != nullptr) != executable ||
                known->name != (is_anonymous(mapping_name(record)) ? "" : mapping_name(record))) {
                add_mapping(process, record, time);
            }
        }
    }
    process.copied_code.check(process.space, process.anonymous_code, surroundings_, time);
    return process;
}

std::vector<MmapRecord> ProcessTable::read_mappings(LiveProcess& process, std::uint64_t time) {
    // A line costs a few microseconds, so this keeps a long list to a few percent of the time.
    constexpr std::size_t short_list = 500;
    constexpr std::uint64_t rest_for_a_line = 100 * microsecond;
    std::vector<MmapRecord> mappings = surroundings_.current_mappings(process.record.pid);
    if (mappings.size() > short_list) {
        process.long_list_due = time + mappings.size() * rest_for_a_line;
    }
    return mappings;
}

std::vector<Mapping> ProcessTable::add_mapping(LiveProcess& process, const MmapRecord& record, std::uint64_t time) {
    std::shared_ptr<CodeFile> code;
    if ((record.protection & PROT_EXEC) != 0) {
        // JIT compilers also map their code from memfds, to keep it from being writable.
        code = is_anonymous(record.path) || record.path.starts_with("/memfd:") ? process.anonymous_code : nullptr;
        if (!is_anonymous(record.path)) {
            auto file = surroundings_.code_file(record);
            file->set_finder(finder_);
            note_jit_support(*process.anonymous_code, *file, record, surroundings_);
            code = code && file->elf() == nullptr ? code : std::move(file);
        }
    }
    MmapRecord mapping = record;
    mapping.path = code == process.anonymous_code && !is_anonymous(record.path) ? "" : mapping_name(record);
    const bool may_be_copy = code && !code->is_binary();
    std::vector<Mapping> displaced = process.space.add(mapping, std::move(code), time);
    const Extent range{record.start, record.start + record.size};
    if (may_be_copy) {
        // A file's pages can also be written through another mapping.
        process.copied_code.suspect(process.space, range,
                                    (record.protection & PROT_WRITE) != 0 || !is_anonymous(record.path));
        process.copied_code.check(process.space, process.anonymous_code, surroundings_, time);
    } else {
        process.copied_code.forget(range);
    }
    return displaced;
}

std::vector<Mapping> ProcessTable::apply(const MmapRecord& record, std::uint64_t time) {
    return record.in_kernel ? std::vector<Mapping>() : add_mapping(process(record.pid, time), record, time);
}

void ProcessTable::apply(const CommRecord& record, std::uint64_t time) {
    const LiveProcess* const known = find(record.pid);
    if (known == nullptr && !record.is_exec && surroundings_.identity(record.pid)) {
        process(record.pid, time);
    } else if (known == nullptr || record.is_exec) {
        threads_started_ += known == nullptr ? 1 : 0;
        start_process(record.pid, known, record.name, time);
    }
    LiveProcess& owner = processes_.at(record.pid);
    LiveProcess::LiveThread& thread = owner.threads[record.tid];
    thread.name = record.name;
    if (thread.id != 0) {
        writer_.add(Thread{thread.id, owner.record.id, record.tid, thread.name});
    }
    if (record.tid == record.pid && owner.record.command != record.name) {
        owner.record.command = record.name;
        writer_.add(owner.record);
    }
}

void ProcessTable::apply(const TaskRecord& record, std::uint64_t time) {
    constexpr std::size_t remembered_exits = 256;
    if (record.is_exit) {
        if (LiveProcess* const owner = find(record.pid)) {
            LiveProcess::LiveThread& thread = owner->threads[record.tid];
            thread.exited = true;
            owner->space.note_end_of_thread(record.tid, thread.place_in_stack);
            exits_.emplace_back(record.pid, record.tid);
        }
        if (exits_.size() > remembered_exits) {
            forget_oldest_exit();
        }
        return;
    }
    ++threads_started_;
    if (record.pid != record.tid) {
        LiveProcess& owner = process(record.pid, time);
        if (!record.is_synthetic) {
            owner.space.note_start_of_thread();
        }
        const auto creator = owner.threads.find(record.parent_tid);
        owner.threads[record.tid] = {.name =
                                         creator != owner.threads.end() ? creator->second.name : owner.record.command};
    } else if (record.is_synthetic || record.pid == record.parent_pid) {
        process(record.pid, time);
    } else {
        fork_process(record, time);
    }
}

void ProcessTable::fork_process(const TaskRecord& record, std::uint64_t time) {
    has_seen_fork_ = true;
    if (find(record.parent_pid) == nullptr && !surroundings_.identity(record.parent_pid)) {
        // What is known under its number is an earlier process's.
        if (!is_running(record.pid)) {
            processes_.erase(record.pid);
        }
        process(record.pid, time);
        return;
    }
    const LiveProcess& origin = process(record.parent_pid, time);
    LiveProcess& child = start_process(record.pid, &origin, origin.record.command, time);
    child.space = origin.space.forked(child.anonymous_code);
    child.copied_code = origin.copied_code;
    child.long_list_due = origin.long_list_due;
    if (origin.heap) {
        child.heap = origin.heap->forked();
    }
}

void ProcessTable::forget_oldest_exit() {
    const auto [pid, tid] = exits_.front();
    exits_.pop_front();
    if (const auto found = processes_.find(pid); found != processes_.end()) {
        auto& threads = found->second.threads;
        // The number may have been given to a new thread since.
        if (const auto thread = threads.find(tid); thread != threads.end() && thread->second.exited) {
            threads.erase(thread);
        }
        if (threads.empty()) {
            processes_.erase(found);
        }
    }
}

LiveProcess* ProcessTable::find(std::uint32_t pid) {
    const auto found = processes_.find(pid);
    return found != processes_.end() ? &found->second : nullptr;
}

bool ProcessTable::is_running(std::uint32_t pid) const {
    const auto found = processes_.find(pid);
    return found != processes_.end() &&
           std::ranges::any_of(found->second.threads, [](const auto& thread) { return !thread.second.exited; });
}

std::vector<LiveProcess*> ProcessTable::running() {
    std::vector<LiveProcess*> processes;
    for (auto& [pid, process] : processes_) {
        if (is_running(pid)) {
            processes.push_back(&process);
        }
    }
    std::ranges::sort(processes, {}, [](const LiveProcess* process) { return process->record.id; });
    return processes;
}

Id ProcessTable::thread_id(LiveProcess& process, std::uint32_t tid) {
    LiveProcess::LiveThread& thread = process.threads[tid];
    if (thread.id == 0) {
        thread.id = ++last_thread_;
        if (const auto identity = thread.name.empty() ? surroundings_.identity(tid) : std::nullopt) {
            thread.name = identity->command;
        }
        writer_.add(Thread{thread.id, process.record.id, tid, thread.name});
    }
    return thread.id;
}

Mapping* ProcessTable::find_unreported(LiveProcess& process, std::uint64_t address, std::uint64_t time) {
    // Reading the list takes the process's mmap lock.
    constexpr std::uint64_t pause = 50 * millisecond;
    if (time - process.mappings_read_at < pause || time < process.long_list_due) {
        return nullptr;
    }
    process.mappings_read_at = time;
    for (const MmapRecord& record : read_mappings(process, time)) {
        if (address - record.start < record.size) {
            add_mapping(process, record, time);
        }
    }
    return process.space.find(address);
}

} // namespace memsample
