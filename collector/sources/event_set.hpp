#pragma once

#include "perf/record_decoder.hpp"
#include "perf/ring.hpp"
#include "sources/target.hpp"

namespace memsample {

/// The data bytes of each CPU's ring: enough for the data rate, and no more than a fair part
/// of the locked memory that all of a user's profilers share.
std::size_t ring_bytes_for(double bytes_per_second, std::size_t sample_size, std::size_t cpus, const SystemRoot& root,
                           std::uint64_t locked_limit);

/// How much of `wanted` bytes of stack each sample can copy, so that the ring neither fills nor wakes its reader much
/// sooner than it is drained anyway, and one thread can move the copies of all CPUs. `sample_size` is without the copy.
std::uint32_t stack_bytes_for(std::uint32_t wanted, double samples_per_second, std::size_t sample_size,
                              std::size_t ring_bytes, std::size_t cpus);

/// A plan's events, open on every CPU for a process and its descendants or for a target, with a ring for each CPU.
class EventSet {
public:
    enum class Start : std::uint8_t {
        at_exec,
        tracking_at_exec, ///< sampling waits for set_sampling
        tracking_now,
    };

    /// How long after its time a record may reach its ring. Every sample has an interrupt of its own, so none waits
    /// in the PMU.
    static constexpr std::uint64_t delivery_delay = 2 * millisecond;

    /// Throws Unavailable if the kernel refuses.
    EventSet(const Host& host, const SourcePlan& plan, pid_t pid, Start start);
    /// Tracking starts now, and sampling waits for set_sampling.
    EventSet(const Host& host, const SourcePlan& plan, const Attachment& attachment);

    /// Whether the events see more than the target, because it has too many threads to give each its own.
    bool needs_filter() const { return needs_filter_; }

    const RecordDecoder& decoder() const { return decoder_; }
    /// By the decoder's index.
    const std::vector<EventRole>& roles() const { return roles_; }
    /// Each is readable when its ring is a quarter full.
    std::vector<int> descriptors() const;

    /// This makes a system call for each event on each CPU, and each call interrupts every thread that has inherited
    /// the event. So it is for starting and stopping, and never for a periodic job.
    void set_sampling(bool enabled);
    /// Appends whole records.
    void drain(Bytes& out);

    /// Records that found no room in a ring; 0 where the kernel doesn't count them.
    std::uint64_t lost_records() const;
    /// The CPU time for which the timer was on; 0 if the plan has no timer.
    std::uint64_t watched_time() const;

private:
    struct CpuRing {
        int cpu;
        File tracker; ///< for attached threads, which may end, a silent event of our own
        std::shared_ptr<std::uint8_t> memory;
        Ring ring;
    };

    static constexpr pid_t every_task = -1;

    /// Empty if an attached thread has gone.
    File open(perf_event_attr attr, std::size_t event, pid_t pid, int cpu, const File* leader);
    void direct_to_ring(const File& event, const CpuRing& ring) const;
    void map_rings(const SourcePlan& plan, const perf_event_attr& owner, pid_t pid, double other_bytes_per_second);
    bool try_to_map_rings(perf_event_attr owner, pid_t pid, const std::vector<int>& cpus, std::size_t bytes);
    void open_samplers(const SourcePlan& plan, const std::vector<pid_t>& pids, Start start, std::uint8_t pass = 0);
    void attach_to_threads(const SourcePlan& plan, const Attachment& attachment, const perf_event_attr& tracking);

    const Host& host_;
    const Attachment* attachment_ = nullptr;
    bool counts_losses_;
    bool needs_filter_ = false;
    std::uint32_t short_stack_bytes_ = 0; ///< what the rings have room for
    RecordDecoder decoder_;
    std::vector<EventRole> roles_;
    std::vector<CpuRing> rings_;
    std::vector<File> thread_trackers_;
    std::deque<File> samplers_;
    std::vector<const File*> timers_; ///< among the samplers
};

} // namespace memsample
