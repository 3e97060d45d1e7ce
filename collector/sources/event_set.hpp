#pragma once

#include "perf/record_decoder.hpp"
#include "perf/ring.hpp"
#include "sources/plan.hpp"

namespace memsample {

/// The data bytes of each CPU's ring: enough for the data rate, and no more than a fair part
/// of the locked memory that all of a user's profilers share.
std::size_t ring_bytes_for(double bytes_per_second, std::size_t sample_size, std::size_t cpus, const SystemRoot& root,
                           std::uint64_t locked_limit);

/// What to add to perf's own clock, just now, to get the session's; none if the kernel doesn't tell.
std::optional<std::int64_t> perf_clock_offset(const perf_event_mmap_page& page);

/// A plan's events, open on every CPU for one process and its descendants, with a ring for each CPU.
class EventSet {
public:
    enum class Start : std::uint8_t {
        at_exec,
        tracking_at_exec, ///< sampling waits for set_sampling
        tracking_now,
    };

    /// Throws Unavailable if the kernel refuses.
    EventSet(const Host& host, const SourcePlan& plan, pid_t pid, Start start);

    const RecordDecoder& decoder() const { return decoder_; }
    /// By the decoder's index.
    const std::vector<EventRole>& roles() const { return roles_; }
    /// Each is readable when its ring is a quarter full.
    std::vector<int> descriptors() const;

    void set_sampling(bool enabled);
    /// Makes a PMU that buffers samples hand them over, often enough to keep within delivery_delay. Only while
    /// sampling.
    void flush_hardware_if_due(std::uint64_t time);
    /// Appends whole records.
    void drain(Bytes& out);
    /// How long after its time a record may reach its ring.
    std::uint64_t delivery_delay() const;
    /// What to add to the records' times to get the session's.
    std::int64_t clock_offset() const;

    /// Records that found no room in a ring; 0 where the kernel doesn't count them.
    std::uint64_t lost_records() const;
    /// What the sampling events have counted.
    std::uint64_t counted() const;

private:
    struct CpuRing {
        int cpu;
        File tracker;
        std::shared_ptr<std::uint8_t> memory;
        Ring ring;
    };

    File open(perf_event_attr attr, std::size_t event, int cpu, const File* leader);
    bool try_to_map_rings(perf_event_attr tracking, const std::vector<int>& cpus, std::size_t bytes);

    const Host& host_;
    pid_t pid_;
    bool counts_losses_;
    RecordDecoder decoder_;
    std::vector<EventRole> roles_;
    std::vector<CpuRing> rings_;
    std::deque<File> samplers_;
    std::uint64_t last_flush_ = 0;
};

} // namespace memsample
