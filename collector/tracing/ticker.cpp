#include "tracing/ticker.hpp"

#include "os/proc.hpp"
#include "sources/plan.hpp"
#include "support/text.hpp"
#include "tracing/shared_channel.hpp"

#include <fcntl.h>
#include <sys/resource.h>

namespace memsample {
namespace {

bool lists_tick(std::uint32_t tid, const char* field) {
    return (to_number(SystemRoot().field(fmt::format("proc/{0}/task/{0}/status", tid), field), 16).value_or(0) >>
                (agent::tick_signal - 1) &
            1) != 0;
}

} // namespace

Ticker::Ticker(const Host& host, std::uint64_t period) : host_(host), period_(period) {
    constexpr std::uint64_t kept_for_binaries = 400;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    most_events_ = std::max(limit.rlim_cur, 2 * kept_for_binaries) - kept_for_binaries;
}

/// A raw system call can block ticks, and a full queue of them would kill the program. One thread is checked at a time.
void Ticker::check_next_thread(std::uint64_t time) {
    constexpr std::uint64_t pause = 50 * millisecond;
    if (events_.empty() || time < next_check_) {
        return;
    }
    next_check_ = time + pause;
    const auto next = events_.upper_bound(last_checked_);
    auto& [tid, ticked] = next != events_.end() ? *next : *events_.begin();
    last_checked_ = tid;
    if (lists_tick(tid, "SigBlk") && lists_tick(tid, "SigPnd") && ++ticked.times_held == 2) {
        waiting_[tid] = {ticked.pid, time, time + pause};
        events_.erase(last_checked_);
    }
}

void Ticker::follow(ByteSpan records, const RecordDecoder& decoder, std::uint64_t time) {
    // Many threads end before the next drain, and a new program needs a moment to load its agent.
    constexpr std::uint64_t first_wait = millisecond;
    constexpr std::uint64_t last_wait = 60 * second;
    std::vector<PerfRecord> changes;
    for (ByteSpan record; !(record = take_record(records)).empty();) {
        if (const auto type = header_of(record).type;
            type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_COMM) {
            changes.push_back(decoder.decode(record));
        }
    }
    std::ranges::stable_sort(changes, {}, &PerfRecord::time);
    const auto restart = [&](std::uint32_t pid, std::uint32_t tid, bool has_ended) {
        events_.erase(tid);
        waiting_.erase(tid);
        with_channel_.erase(tid);
        if (!has_ended) {
            waiting_[tid] = {pid, time, time + first_wait};
        }
    };
    for (const PerfRecord& change : changes) {
        if (const auto* const task = std::get_if<TaskRecord>(&change.body)) {
            restart(task->pid, task->tid, task->is_exit);
        } else if (const auto* const name = std::get_if<CommRecord>(&change.body); name != nullptr && name->is_exec) {
            restart(name->pid, name->tid, false);
        }
    }
    check_next_thread(time);
    for (auto next = waiting_.begin(); next != waiting_.end();) {
        auto& [tid, thread] = *next;
        const bool is_due = time >= thread.next_try;
        thread.next_try = is_due ? time + (time - thread.seen_at) / 2 : thread.next_try;
        next = is_due && (try_to_start(thread.pid, tid) || time - thread.seen_at > last_wait) ? waiting_.erase(next)
                                                                                              : std::next(next);
    }
}

bool Ticker::has_agent(std::uint32_t pid, std::uint32_t tid) {
    if (!lists_tick(tid, "SigCgt") || lists_tick(tid, "SigPnd")) {
        return false;
    }
    // An emulator catches every signal, and hands it to a guest that would die of it.
    if (!with_channel_.contains(pid) &&
        std::ranges::any_of(read_mappings(SystemRoot(), tid), SharedChannel::is_mapped_as, &MmapRecord::path)) {
        with_channel_.insert(pid);
    }
    return with_channel_.contains(pid);
}

bool Ticker::try_to_start(std::uint32_t pid, std::uint32_t tid) {
    perf_event_attr attr = base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    attr.inherit = 0;
    attr.sample_period = period_;
    // The signal would kill a program without a handler. So the event is opened first, and the handler
    // looked for next: an exec before that shows, and one after it removes the event.
    attr.remove_on_exec = 1;
    if (events_.size() >= most_events_) {
        ++refused_;
        return true;
    }
    File event = host_.kernel.open(attr, static_cast<pid_t>(tid), -1, nullptr);
    const int error = errno;
    if (!has_agent(pid, tid)) {
        return !event && error == ESRCH;
    }
    const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
    if (event && ::fcntl(event.descriptor(), F_SETOWN_EX, &owner) == 0 &&
        ::fcntl(event.descriptor(), F_SETSIG, agent::tick_signal) == 0 &&
        ::fcntl(event.descriptor(), F_SETFL, O_ASYNC) == 0) {
        host_.kernel.set_enabled(event, true);
        events_[tid] = {pid, std::move(event)};
    } else {
        refused_ += !event && error != ESRCH ? 1 : 0;
    }
    return true;
}

} // namespace memsample
