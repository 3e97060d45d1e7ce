#include "tracing/ticker.hpp"

#include "model/glibc_files.hpp"
#include "os/clock.hpp"
#include "os/proc.hpp"
#include "os/tasks.hpp"
#include "protocol/inline_calls.hpp"
#include "sources/plan.hpp"
#include "support/text.hpp"
#include "tracing/exec_removal.hpp"
#include "tracing/thread_status.hpp"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace memsample {
namespace {

/// The processor has no more.
constexpr std::size_t most_breakpoints = 4;

perf_event_attr tick_attr(std::uint64_t period) {
    perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    attr.sample_period = period;
    return attr;
}

perf_event_attr breakpoint_attr(std::uint64_t address) {
    perf_event_attr attr = base_attr(PERF_TYPE_BREAKPOINT, 0);
    attr.sample_period = 1;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = address;
    attr.bp_len = sizeof(long);
    return attr;
}

} // namespace

Ticker::Ticker(const Host& host, SharedChannel& channel)
    : host_(host), channel_(channel), ticks_outlive_exec_(!can_remove_on_exec(host)),
      sandbox_sites_(ticks_outlive_exec_) {
    channel_->settings.ticks_outlive_exec = ticks_outlive_exec_;
    constexpr std::uint64_t kept_for_binaries = 400;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    most_events_ = std::max(limit.rlim_cur, 2 * kept_for_binaries) - kept_for_binaries;
}

void Ticker::follow(ByteSpan records, const RecordDecoder& decoder, std::uint64_t time) {
    if (is_stopped_) {
        return;
    }
    std::vector<PerfRecord> changes;
    for (ByteSpan record; !(record = take_record(records)).empty();) {
        const perf_event_header header = header_of(record);
        const bool maps_code = header.type == PERF_RECORD_MMAP2 && (header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
        if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT || header.type == PERF_RECORD_COMM ||
            maps_code) {
            changes.push_back(decoder.decode(record));
        }
    }
    std::ranges::stable_sort(changes, {}, &PerfRecord::time);
    for (const PerfRecord& change : changes) {
        apply(change, time);
    }
    for (const auto& [pid, process] : processes_) {
        if (channel_->processes.has(pid, agent::ProcessFlag::wants_no_ticks) &&
            !channel_->processes.has(pid, agent::ProcessFlag::gets_no_ticks)) {
            end_ticks(pid);
        }
    }
    pause_if_queue_is_crowded(time);
    check_next_thread(time);
    start_waiting_threads(time);
    start_due_timers(time);
    // The rings must soon be drained again.
    const std::uint64_t deadline = now() + 3 * millisecond;
    for (auto& [pid, process] : processes_) {
        read_code(process, deadline);
    }
}

void Ticker::stop() {
    ticked_.clear();
    is_stopped_ = true;
}

void Ticker::apply(const PerfRecord& change, std::uint64_t time) {
    if (const auto* const task = std::get_if<TaskRecord>(&change.body); task != nullptr && task->is_exit) {
        remove_thread(task->pid, task->tid);
    } else if (task != nullptr) {
        if (const auto parent = processes_.find(task->parent_pid);
            task->pid == task->tid && parent != processes_.end()) {
            processes_[task->pid].gets_no_ticks = parent->second.gets_no_ticks;
        }
        add_thread(task->pid, task->tid, time);
    } else if (const auto* const name = std::get_if<CommRecord>(&change.body); name != nullptr && name->is_exec) {
        for (const std::uint32_t tid : std::exchange(processes_[name->pid], {}).tids) {
            ticked_.erase(tid);
            waiting_.erase(tid);
        }
        add_thread(name->pid, name->tid, time);
    } else if (const auto* const mapping = std::get_if<MmapRecord>(&change.body)) {
        if (const auto process = processes_.find(mapping->pid);
            process != processes_.end() && process->second.has_agent) {
            process->second.unread_code.push_back(*mapping);
        }
    }
}

void Ticker::add_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t time) {
    // Many threads end before the next drain.
    constexpr std::uint64_t first_wait = millisecond;
    Process& process = processes_[pid];
    process.tids.insert(tid);
    ticked_.erase(tid);
    if (!process.gets_no_ticks) {
        waiting_[tid] = {pid, time, time + first_wait};
    }
}

void Ticker::remove_thread(std::uint32_t pid, std::uint32_t tid) {
    ticked_.erase(tid);
    waiting_.erase(tid);
    // An exec by another thread takes over the first one's id, and its new agent may have spoken already.
    if (tid != pid) {
        channel_->threads.remove(tid);
    }
    if (const auto process = processes_.find(pid); process != processes_.end()) {
        process->second.tids.erase(tid);
        if (process->second.tids.empty()) {
            processes_.erase(process);
        }
    }
}

void Ticker::read_code(Process& process, std::uint64_t deadline) {
    for (; !process.unread_code.empty(); process.unread_code.pop_back()) {
        const MmapRecord& mapping = process.unread_code.back();
        const auto added = process.gets_no_ticks ? std::vector<SandboxSite>() : sandbox_sites_.in(mapping, deadline);
        if (!added) {
            return;
        }
        if (!added->empty()) {
            std::erase_if(process.sites,
                          [&](const SandboxSite& site) { return site.place - mapping.start < mapping.size; });
            process.sites.insert(process.sites.end(), added->begin(), added->end());
            for (const std::uint32_t tid : process.tids) {
                suspend(tid, now());
            }
        }
    }
}

void Ticker::suspend(std::uint32_t tid, std::uint64_t time) {
    if (const auto thread = ticked_.extract(tid)) {
        waiting_[tid] = {thread.mapped().pid, time, time};
    }
}

void Ticker::end_ticks(std::uint32_t pid, agent::Obstacle obstacle, std::string_view name) {
    Process& process = processes_.at(pid);
    process.gets_no_ticks = true;
    for (const std::uint32_t tid : process.tids) {
        ticked_.erase(tid);
    }
    // An agent that has asked for it has said why.
    if (obstacle != agent::Obstacle::none && !channel_->processes.has(pid, agent::ProcessFlag::wants_no_ticks)) {
        channel_.note_obstacle(obstacle, name);
    }
    channel_->processes.add(pid, agent::ProcessFlag::gets_no_ticks);
}

/// All processes of a user share the queue.
void Ticker::pause_if_queue_is_crowded(std::uint64_t time) {
    if (ticked_.empty() && !is_queue_crowded_) {
        return;
    }
    is_queue_crowded_ = ThreadStatus(static_cast<std::uint32_t>(::getpid())).has_crowded_queue();
    if (is_queue_crowded_ && !ticked_.empty()) {
        channel_.note_obstacle(agent::Obstacle::signal_queue, ThreadStatus(ticked_.begin()->first).name());
        while (!ticked_.empty()) {
            suspend(ticked_.begin()->first, time);
        }
    }
}

/// One thread is checked at a time. A raw system call can block ticks, which would then fill the queue.
void Ticker::check_next_thread(std::uint64_t time) {
    constexpr std::uint64_t pause = 50 * millisecond;
    if (ticked_.empty() || time < next_check_) {
        return;
    }
    next_check_ = time + pause;
    const auto next = ticked_.upper_bound(last_checked_);
    auto& [tid, thread] = next != ticked_.end() ? *next : *ticked_.begin();
    last_checked_ = tid;
    const ThreadStatus status(tid);
    if (!finds_danger(thread.pid, status) && status.blocks_ticks() && status.has_pending_tick() &&
        ++thread.times_held == 2) {
        suspend(last_checked_, time);
    }
}

bool Ticker::finds_danger(std::uint32_t pid, const ThreadStatus& status) {
    if (status.is_sandboxed(channel_->settings.seccomp_filters)) {
        end_ticks(pid, agent::Obstacle::seccomp, status.name());
        channel_->processes.add(pid, agent::ProcessFlag::is_sandboxed);
    } else if (status.has_crowded_queue(true)) {
        end_ticks(pid, agent::Obstacle::signal_queue, status.name());
    }
    return processes_.at(pid).gets_no_ticks;
}

void Ticker::start_waiting_threads(std::uint64_t time) {
    // Thousands of threads may start at once, and the rings must be drained in between.
    constexpr int most_tries = 200;
    constexpr std::uint64_t longest_wait = second;
    constexpr std::uint64_t time_to_get_ready = 50 * millisecond;
    int tries = 0;
    for (auto next = waiting_.begin(); next != waiting_.end() && tries < most_tries;) {
        auto& [tid, thread] = *next;
        const bool is_ready = channel_->threads.has(tid, agent::ThreadFlag::is_ready);
        bool is_settled = processes_.at(thread.pid).gets_no_ticks;
        if (!is_settled && time >= thread.next_try && (is_ready || time >= thread.seen_at + time_to_get_ready)) {
            ++tries;
            thread.next_try = time + std::min((time - thread.seen_at) / 2, longest_wait);
            is_settled = is_ready ? try_to_start(thread.pid, tid) : give_up_if_busy(thread.pid, tid);
        }
        next = is_settled ? waiting_.erase(next) : std::next(next);
    }
}

/// A thread may have been inside an exec already when its breakpoints were set, with the handler not yet gone. Once it
/// has run for a while since, such an exec is over and shows.
void Ticker::start_due_timers(std::uint64_t time) {
    if (!ticks_outlive_exec_ || time < next_look_at_timers_) {
        return;
    }
    const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    for (auto& [tid, thread] : ticked_) {
        if (thread.timer_due && thread_user_time(SystemRoot(), tid) >= *thread.timer_due &&
            ThreadStatus(tid).catches_ticks()) {
            thread.timer_due.reset();
            host_.kernel.set_enabled(thread.events.front(), true);
        }
    }
    // Sleeping threads stay due, and there may be thousands. Looking at them gets 2% of the time.
    next_look_at_timers_ = time + 50 * (now(CLOCK_THREAD_CPUTIME_ID) - start);
}

bool Ticker::give_up_if_busy(std::uint32_t pid, std::uint32_t tid) {
    constexpr std::uint64_t long_in_user_code = 50 * millisecond;
    if (thread_user_time(SystemRoot(), tid) < long_in_user_code) {
        return false;
    }
    if (const ThreadStatus status(tid); status.catches_ticks() && has_agent(pid, tid)) {
        channel_.note_obstacle(agent::Obstacle::unseen_thread, status.name());
    }
    return true;
}

/// An emulator catches every signal, and hands it to a guest that would die of it.
bool Ticker::has_agent(std::uint32_t pid, std::uint32_t tid) {
    Process& process = processes_.at(pid);
    if (process.has_agent) {
        return true;
    }
    std::vector<MmapRecord> mappings = read_mappings(SystemRoot(), tid);
    process.has_agent = std::ranges::any_of(mappings, SharedChannel::is_mapped_as, &MmapRecord::path);
    if (process.has_agent) {
        // A small program's agent may be waiting for its breakpoints, and no tick may come before that of `execve`.
        std::error_code ignored;
        const std::string program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", tid), ignored).string();
        std::ranges::copy_if(mappings, std::back_inserter(process.unread_code), [&](const MmapRecord& mapping) {
            return (mapping.path == program && mapping.size <= agent::most_code_searched_at_start + page_size()) ||
                   (ticks_outlive_exec_ && is_c_library_file(base_name(mapping.path)));
        });
        read_code(process, UINT64_MAX);
        // The smallest are read first, from the back.
        std::ranges::sort(mappings, std::greater(), &MmapRecord::size);
        process.unread_code = std::move(mappings);
        read_code(process, now() + millisecond);
    }
    return process.has_agent;
}

File Ticker::open_signalling_event(perf_event_attr attr, std::uint32_t tid) const {
    attr.inherit = 0;
    if (!ticks_outlive_exec_) {
        set_remove_on_exec(attr);
    }
    File event = host_.kernel.open(attr, static_cast<pid_t>(tid), -1, nullptr);
    const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
    const bool signals = event && ::fcntl(event.descriptor(), F_SETOWN_EX, &owner) == 0 &&
                         ::fcntl(event.descriptor(), F_SETSIG, agent::tick_signal) == 0 &&
                         ::fcntl(event.descriptor(), F_SETFL, O_ASYNC) == 0;
    return signals ? std::move(event) : File();
}

// The signal would kill a program without a handler. So the events are opened first, and the handler is looked for
// next: an exec before that shows, and one after it removes the events or ignores their signal. Likewise the
// breakpoints are set before the last look for a seccomp filter.
bool Ticker::try_to_start(std::uint32_t pid, std::uint32_t tid) {
    if (is_queue_crowded_ || channel_->processes.has(pid, agent::ProcessFlag::wants_no_ticks) || !has_agent(pid, tid)) {
        return false;
    }
    std::vector<SandboxSite>& sites = processes_.at(pid).sites;
    const auto certain =
        std::stable_partition(sites.begin(), sites.end(), std::mem_fn(&SandboxSite::is_certain)) - sites.begin();
    const std::size_t breakpoints = std::min(sites.size(), most_breakpoints);
    std::vector<File> events;
    errno = EMFILE;
    if ((ticked_.size() + 1) * (breakpoints + 1) <= most_events_) {
        events.push_back(open_signalling_event(tick_attr(channel_->settings.tick_period), tid));
    }
    if (events.empty() || !events.front()) {
        refused_ += errno != ESRCH ? 1 : 0;
        channel_->threads.add(tid, agent::ThreadFlag::is_ticked);
        return true;
    }
    for (const SandboxSite& site : std::span(sites).first(breakpoints)) {
        events.push_back(open_signalling_event(breakpoint_attr(site.place), tid));
    }
    const bool is_watched =
        std::cmp_less_equal(certain, most_breakpoints) && std::ranges::all_of(events, &File::operator bool);
    const bool has_ended = !is_watched && errno == ESRCH;
    const ThreadStatus status(tid);
    if (has_ended || !status.exists() || finds_danger(pid, status)) {
        return true;
    }
    if (!status.catches_ticks() || status.has_pending_tick() || status.has_crowded_queue()) {
        return false;
    }
    if (!is_watched) {
        const bool are_all_execs = std::ranges::all_of(sites, &SandboxSite::is_exec);
        end_ticks(pid, are_all_execs ? agent::Obstacle::unwatched_exec : agent::Obstacle::unwatched_seccomp,
                  status.name());
        return true;
    }
    for (const File& breakpoint : std::span(events).subspan(1)) {
        host_.kernel.set_enabled(breakpoint, true);
    }
    if (breakpoints == 0 || !finds_danger(pid, ThreadStatus(tid))) {
        Ticked& thread = ticked_[tid] = {pid, std::move(events)};
        if (ticks_outlive_exec_) {
            // The kernel tells user time in steps of 10 ms, so two steps are at least that long.
            thread.timer_due = thread_user_time(SystemRoot(), tid) + 20 * millisecond;
        } else {
            host_.kernel.set_enabled(thread.events.front(), true);
        }
        channel_->threads.add(tid, agent::ThreadFlag::is_ticked);
    }
    return true;
}

} // namespace memsample
