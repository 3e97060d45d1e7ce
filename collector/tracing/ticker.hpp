#pragma once

#include "os/perf_kernel.hpp"
#include "perf/record_decoder.hpp"
#include "tracing/sandbox_sites.hpp"
#include "tracing/shared_channel.hpp"

#include <map>
#include <set>

namespace memsample {

class ThreadStatus;

/// Signals each thread whose agent is ready for that, at even steps of its CPU time, and only while it runs user code,
/// so that no system call is interrupted. The events belong to the recorder, and end with it.
class Ticker {
public:
    Ticker(const Host& host, SharedChannel& channel);

    /// Learns from a drain of the rings which threads have started and ended, and answers the agents.
    void follow(ByteSpan records, const RecordDecoder& decoder, std::uint64_t time);
    /// Before the recorder stops listening, as no agent could ask for that afterwards.
    void stop();
    /// Threads for which the kernel gave no event.
    std::uint64_t refused() const { return refused_; }

private:
    struct Process {
        std::set<std::uint32_t> tids;
        bool has_agent = false;
        bool gets_no_ticks = false;
        // These two are filled once it is known to have an agent.
        std::vector<MmapRecord> unread_code;
        std::vector<SandboxSite> sites;
    };

    struct Waiting {
        std::uint32_t pid = 0;
        std::uint64_t seen_at = 0;
        std::uint64_t next_try = 0;
    };

    struct Ticked {
        std::uint32_t pid = 0;
        std::vector<File> events; ///< the timer, and breakpoints
        int times_held = 0;
        /// On an old kernel, the timer stays off until the thread has this much user time.
        std::optional<std::uint64_t> timer_due;
    };

    void apply(const PerfRecord& change, std::uint64_t time);
    void add_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t time);
    void remove_thread(std::uint32_t pid, std::uint32_t tid);
    /// What is not read by `deadline` is left for the next round. Ticks don't wait for that.
    void read_code(Process& process, std::uint64_t deadline);
    /// Closes its events, and has it wait for new ones.
    void suspend(std::uint32_t tid, std::uint64_t time);
    void end_ticks(std::uint32_t pid, agent::Obstacle obstacle = agent::Obstacle::none, std::string_view name = "");

    void pause_if_queue_is_crowded(std::uint64_t time);
    void check_next_thread(std::uint64_t time);
    /// Ends the ticks of its process if they could do harm.
    bool finds_danger(std::uint32_t pid, const ThreadStatus& status);
    void start_waiting_threads(std::uint64_t time);
    void start_due_timers(std::uint64_t time);
    /// These two return false if it is worth trying again.
    bool try_to_start(std::uint32_t pid, std::uint32_t tid);
    bool give_up_if_busy(std::uint32_t pid, std::uint32_t tid);
    bool has_agent(std::uint32_t pid, std::uint32_t tid);
    /// Empty on failure, with errno set.
    File open_signalling_event(perf_event_attr attr, std::uint32_t tid) const;

    const Host& host_;
    SharedChannel& channel_;
    bool ticks_outlive_exec_;
    SandboxSites sandbox_sites_;
    std::map<std::uint32_t, Process> processes_;
    std::map<std::uint32_t, Waiting> waiting_; ///< by tid
    std::map<std::uint32_t, Ticked> ticked_;
    std::uint64_t most_events_;
    std::uint64_t next_check_ = 0;
    std::uint64_t next_look_at_timers_ = 0;
    std::uint32_t last_checked_ = 0;
    bool is_stopped_ = false;
    bool is_queue_crowded_ = false;
    std::uint64_t refused_ = 0;
};

} // namespace memsample
