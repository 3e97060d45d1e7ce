#include "sources/event_set.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "perf/perf_clock.hpp"
#include "sources/refusal.hpp"

#include <linux/capability.h>

namespace memsample {
namespace {

std::size_t smallest_ring(std::size_t sample_size) {
    return std::bit_ceil(std::max({2 * sample_size, std::size_t{16 * kib}, page_size()}));
}

} // namespace

std::size_t ring_bytes_for(double bytes_per_second, std::size_t sample_size, std::size_t cpus, const SystemRoot& root,
                           std::uint64_t locked_limit) {
    constexpr double seconds_held = 0.4;
    constexpr std::uint64_t recorders_at_once = 4;
    constexpr std::uint64_t for_all_cpus = 32 * mib;
    const auto wanted =
        std::bit_ceil(static_cast<std::uint64_t>(std::clamp(bytes_per_second * seconds_held, 64.0 * kib, 8.0 * mib)));
    std::uint64_t allowed = std::max(for_all_cpus / cpus, 64 * kib);
    if (!root.has_capability(CAP_IPC_LOCK) && root.number("proc/sys/kernel/perf_event_paranoid") != -1) {
        const auto shared =
            static_cast<std::uint64_t>(root.number("proc/sys/kernel/perf_event_mlock_kb").value_or(516)) * kib;
        // The process's own limit is only charged once the shared allowance is gone.
        const std::uint64_t share = std::max(shared / recorders_at_once, locked_limit / cpus);
        allowed = std::min(allowed, share - std::min<std::uint64_t>(share, page_size()));
    }
    return std::max<std::size_t>(std::min(wanted, std::bit_floor(allowed)), smallest_ring(sample_size));
}

std::optional<std::int64_t> perf_clock_offset([[maybe_unused]] const perf_event_mmap_page& page) {
    std::optional<std::int64_t> offset;
#ifdef __x86_64__
    // Being preempted between the two readings only makes the offset larger.
    for (int attempt = 0; attempt < 3; ++attempt) {
        if (const auto perf_time = perf_time_of(__builtin_ia32_rdtsc(), page)) {
            offset = std::min(offset.value_or(INT64_MAX), static_cast<std::int64_t>(now() - *perf_time));
        }
    }
#endif
    return offset;
}

EventSet::EventSet(const Host& host, const SourcePlan& plan, pid_t pid, Start start)
    : host_(host), pid_(pid), counts_losses_(host.root.kernel_is_at_least(6, 0)) {
    perf_event_attr tracking = tracking_attr(plan.events.front().attr);
    tracking.enable_on_exec = start != Start::tracking_now ? 1 : 0;
    tracking.disabled = tracking.enable_on_exec;
    decoder_.add_event(tracking);
    roles_.emplace_back();

    const std::vector<int> cpus = host.root.online_cpus();
    const std::size_t sample_size = sample_bytes(plan.events.back().attr);
    std::size_t bytes = ring_bytes_for(plan.samples_per_second * static_cast<double>(sample_size), sample_size,
                                       cpus.size(), host.root, locked_memory_limit());
    for (; !try_to_map_rings(tracking, cpus, bytes); bytes /= 2) {
        if (bytes <= smallest_ring(sample_size)) {
            throw Unavailable("{}", explain_ring_refusal(errno, host.root));
        }
    }

    std::map<int, const File*> leaders;
    for (const PlannedEvent& event : plan.events) {
        perf_event_attr attr = event.attr;
        // An event that follows no task sees no exec.
        attr.enable_on_exec = start == Start::at_exec && !event.role.samples_whole_cpu ? 1 : 0;
        attr.disabled = start == Start::at_exec && event.role.samples_whole_cpu ? 0 : 1;
        const std::size_t index = decoder_.add_event(attr);
        roles_.push_back(event.role);
        for (const CpuRing& ring : rings_) {
            if (std::ranges::binary_search(event.cpus, ring.cpu)) {
                leaders[ring.cpu] = &samplers_.emplace_back(
                    open(attr, index, ring.cpu, event.joins_previous ? leaders.at(ring.cpu) : nullptr));
                if (!host.kernel.share_ring(samplers_.back(), ring.tracker)) {
                    throw Unavailable("cannot direct {} to its ring: {}", event.stream.event, errno_text());
                }
            }
        }
    }
}

File EventSet::open(perf_event_attr attr, std::size_t event, int cpu, const File* leader) {
    attr.read_format = counts_losses_ ? std::uint64_t{PERF_FORMAT_LOST} : 0;
    const bool whole_cpu = roles_[event].samples_whole_cpu;
    File file = host_.kernel.open(attr, whole_cpu ? -1 : pid_, cpu, leader);
    if (!file) {
        throw Unavailable("{}", explain_refusal(errno, attr, whole_cpu, host_.root));
    }
    decoder_.add_id(host_.kernel.id(file), event);
    return file;
}

bool EventSet::try_to_map_rings(perf_event_attr tracking, const std::vector<int>& cpus, std::size_t bytes) {
    tracking.watermark = 1;
    tracking.wakeup_watermark = static_cast<std::uint32_t>(bytes / 4);
    rings_.clear();
    for (const int cpu : cpus) {
        File tracker = open(tracking, 0, cpu, nullptr);
        auto memory = host_.kernel.map(tracker, page_size() + bytes);
        if (!memory) {
            return false;
        }
        const Ring ring({memory.get(), page_size() + bytes}, page_size());
        rings_.push_back({cpu, std::move(tracker), std::move(memory), ring});
    }
    return true;
}

std::vector<int> EventSet::descriptors() const {
    std::vector<int> descriptors(rings_.size());
    std::ranges::transform(rings_, descriptors.begin(), [](const CpuRing& ring) { return ring.tracker.descriptor(); });
    return descriptors;
}

void EventSet::set_sampling(bool enabled) {
    for (const File& sampler : samplers_) {
        host_.kernel.set_enabled(sampler, enabled);
    }
}

void EventSet::flush_hardware_if_due(std::uint64_t time) {
    last_flush_ = last_flush_ != 0 ? last_flush_ : time;
    if (decoder_.events().front().use_clockid == 0 && time - last_flush_ >= delivery_delay() * 4 / 5) {
        last_flush_ = time;
        set_sampling(false);
        set_sampling(true);
    }
}

void EventSet::drain(Bytes& out) {
    for (CpuRing& ring : rings_) {
        ring.ring.drain(out);
    }
}

std::uint64_t EventSet::delivery_delay() const {
    // A record is in its ring moments after it is timed, unless the PMU buffers it first.
    return decoder_.events().front().use_clockid != 0 ? 2 * millisecond : 250 * millisecond;
}

std::int64_t EventSet::clock_offset() const {
    return decoder_.events().front().use_clockid != 0 ? 0
                                                      : perf_clock_offset(rings_.front().ring.control()).value_or(0);
}

std::uint64_t EventSet::lost_records() const {
    std::uint64_t lost = 0;
    for (const CpuRing& ring : rings_) {
        lost += host_.kernel.read(ring.tracker).lost;
    }
    for (const File& sampler : samplers_) {
        lost += host_.kernel.read(sampler).lost;
    }
    return lost;
}

std::uint64_t EventSet::counted() const {
    std::uint64_t total = 0;
    for (const File& sampler : samplers_) {
        total += host_.kernel.read(sampler).value;
    }
    return total;
}

} // namespace memsample
