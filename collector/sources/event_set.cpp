#include "sources/event_set.hpp"

#include "os/limits.hpp"
#include "sources/refusal.hpp"

#include <linux/capability.h>
#include <unistd.h>

#include <set>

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

std::uint32_t stack_bytes_for(std::uint32_t wanted, double samples_per_second, std::size_t sample_size,
                              std::size_t ring_bytes, std::size_t cpus) {
    constexpr double seconds_held = 0.05;
    constexpr double most_bytes_per_second = 128.0 * mib;
    constexpr std::uint32_t step = 64;
    const double room = static_cast<double>(ring_bytes) / std::max(samples_per_second * seconds_held, 1.0) -
                        static_cast<double>(sample_size);
    const double affordable = most_bytes_per_second / std::max(samples_per_second * static_cast<double>(cpus), 1.0);
    return static_cast<std::uint32_t>(std::clamp<double>(std::min(room, affordable), 0, wanted)) / step * step;
}

EventSet::EventSet(const Host& host, const SourcePlan& plan, pid_t pid, Start start)
    : host_(host), counts_losses_(host.root.kernel_is_at_least(6, 0)) {
    perf_event_attr tracking = tracking_attr();
    tracking.enable_on_exec = start != Start::tracking_now ? 1 : 0;
    tracking.disabled = tracking.enable_on_exec;
    map_rings(plan, tracking, pid, 0);
    open_samplers(plan, {pid}, start);
}

EventSet::EventSet(const Host& host, const SourcePlan& plan, const Attachment& attachment)
    : host_(host), attachment_(&attachment), counts_losses_(host.root.kernel_is_at_least(6, 0)) {
    // A CPU that does nothing but start processes reports this much of them.
    constexpr double tracking_bytes_per_second = 2.5 * mib;
    perf_event_attr tracking = tracking_attr();
    tracking.disabled = 0;
    tracking.inherit = attachment.target().pids.empty() ? 0 : 1;
    if (attachment.target().is_tasks()) {
        const std::size_t threads = attachment.threads().size();
        const std::size_t cpus = host.root.online_cpus().size();
        const std::size_t wanted = (threads * (plan.events.size() + 1) + 1) * cpus;
        if (wanted <= descriptor_limit() * 3 / 4) {
            perf_event_attr silent = base_attr(tracking.type, tracking.config);
            silent.inherit = 0;
            map_rings(plan, silent, ::getpid(), tracking_bytes_per_second / 4);
            attach_to_threads(plan, attachment, tracking);
            return;
        }
        if (!perf_allows(host.root, 0)) {
            throw Unavailable(
                "{} threads on {} CPUs need a hard `ulimit -n` of {}, and it is {}. Raise it, choose threads "
                "with -t, or use CAP_PERFMON, which needs few descriptors",
                threads, cpus, wanted * 4 / 3 + 1, descriptor_limit());
        }
        needs_filter_ = true;
    }
    tracking.inherit = 0;
    map_rings(plan, tracking, every_task, tracking_bytes_per_second);
    SourcePlan for_cpus = plan;
    for (PlannedEvent& event : for_cpus.events) {
        event.attr.inherit = 0;
        if (event.role.source == Source::timer) {
            event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
            event.attr.exclude_idle = 1;
        }
    }
    open_samplers(for_cpus, {every_task}, Start::tracking_now);
}

/// A thread that starts meanwhile inherits its events only if its creator has them yet, so this looks again.
void EventSet::attach_to_threads(const SourcePlan& plan, const Attachment& attachment,
                                 const perf_event_attr& tracking) {
    constexpr std::uint8_t most_passes = 4;
    std::set<std::uint32_t> attached;
    for (std::uint8_t pass = 0; pass < most_passes; ++pass) {
        std::vector<pid_t> fresh;
        for (const std::uint32_t tid : attachment.threads()) {
            if (attached.insert(tid).second) {
                fresh.push_back(static_cast<pid_t>(tid));
            }
        }
        if (fresh.empty()) {
            return;
        }
        for (const pid_t tid : fresh) {
            for (const CpuRing& ring : rings_) {
                if (File tracker = open(tracking, 0, tid, ring.cpu, nullptr)) {
                    direct_to_ring(thread_trackers_.emplace_back(std::move(tracker)), ring);
                }
            }
        }
        open_samplers(plan, fresh, Start::tracking_now, pass);
    }
}

void EventSet::map_rings(const SourcePlan& plan, const perf_event_attr& owner, pid_t pid,
                         double other_bytes_per_second) {
    decoder_.add_event(owner);
    roles_.emplace_back();
    const std::vector<int> cpus = host_.root.online_cpus();
    std::size_t sample_size = 0;
    std::uint32_t short_stack = 0;
    for (const PlannedEvent& event : plan.events) {
        const std::uint32_t optional_bytes = event.role.has_short_stack ? event.attr.sample_stack_user : 0;
        sample_size = std::max(sample_size, sample_bytes(event.attr) - optional_bytes);
        short_stack = std::max(short_stack, optional_bytes);
    }
    // Short stack copies are most of the data. They count by half, so that the rings lock less memory.
    const double bytes_per_sample = static_cast<double>(sample_size) + short_stack / 2.0;
    std::size_t bytes = ring_bytes_for(plan.samples_per_second * bytes_per_sample + other_bytes_per_second, sample_size,
                                       cpus.size(), host_.root, locked_memory_limit());
    for (; !try_to_map_rings(owner, pid, cpus, bytes); bytes /= 2) {
        if (bytes <= smallest_ring(sample_size)) {
            throw Unavailable("{}", explain_ring_refusal(errno, host_.root));
        }
    }
    short_stack_bytes_ = stack_bytes_for(short_stack, plan.samples_per_second, sample_size, bytes, cpus.size());
}

void EventSet::open_samplers(const SourcePlan& plan, const std::vector<pid_t>& pids, Start start, std::uint8_t pass) {
    std::map<std::pair<pid_t, int>, const File*> leaders;
    for (const PlannedEvent& event : plan.events) {
        const bool whole_cpu = event.role.samples_whole_cpu;
        perf_event_attr attr = event.attr;
        attr.sample_stack_user = event.role.has_short_stack ? short_stack_bytes_ : attr.sample_stack_user;
        // An event that follows no task sees no exec.
        attr.enable_on_exec = start == Start::at_exec && !whole_cpu ? 1 : 0;
        attr.disabled = start == Start::at_exec && whole_cpu ? 0 : 1;
        const std::size_t index = decoder_.add_event(attr);
        roles_.push_back(event.role);
        roles_.back().pass = pass;
        for (const pid_t pid : whole_cpu ? std::vector<pid_t>(pass == 0 ? 1 : 0, every_task) : pids) {
            for (const CpuRing& ring : rings_) {
                const File*& leader = leaders[{pid, ring.cpu}];
                if (!std::ranges::binary_search(event.cpus, ring.cpu) || (event.joins_previous && leader == nullptr)) {
                    continue;
                }
                File sampler = open(attr, index, pid, ring.cpu, event.joins_previous ? leader : nullptr);
                leader = sampler ? &samplers_.emplace_back(std::move(sampler)) : nullptr;
                if (leader != nullptr) {
                    direct_to_ring(*leader, ring);
                }
                if (leader != nullptr && event.role.source == Source::timer) {
                    timers_.push_back(leader);
                }
            }
        }
    }
}

void EventSet::direct_to_ring(const File& event, const CpuRing& ring) const {
    if (!host_.kernel.share_ring(event, ring.tracker)) {
        throw Unavailable("cannot direct an event to its ring: {}", errno_text());
    }
}

File EventSet::open(perf_event_attr attr, std::size_t event, pid_t pid, int cpu, const File* leader) {
    attr.read_format = counts_losses_ ? read_format_lost : 0;
    File file = attachment_ != nullptr && attachment_->cgroup()
                    ? host_.kernel.open_in_cgroup(attr, attachment_->cgroup(), cpu, leader)
                    : host_.kernel.open(attr, pid, cpu, leader);
    if (file) {
        decoder_.add_id(host_.kernel.id(file), event);
    } else if (attachment_ == nullptr || errno != ESRCH) {
        throw Unavailable("{}", explain_refusal(errno, attr, pid == every_task, host_.root));
    }
    return file;
}

bool EventSet::try_to_map_rings(perf_event_attr owner, pid_t pid, const std::vector<int>& cpus, std::size_t bytes) {
    owner.watermark = 1;
    owner.wakeup_watermark = static_cast<std::uint32_t>(bytes / 4);
    rings_.clear();
    for (const int cpu : cpus) {
        File tracker = open(owner, 0, pid, cpu, nullptr);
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

void EventSet::drain(Bytes& out) {
    for (CpuRing& ring : rings_) {
        ring.ring.drain(out);
    }
}

std::uint64_t EventSet::lost_records() const {
    std::uint64_t lost = 0;
    for (const CpuRing& ring : rings_) {
        lost += host_.kernel.read(ring.tracker).lost;
    }
    for (const File& tracker : thread_trackers_) {
        lost += host_.kernel.read(tracker).lost;
    }
    for (const File& sampler : samplers_) {
        lost += host_.kernel.read(sampler).lost;
    }
    return lost;
}

std::uint64_t EventSet::watched_time() const {
    std::uint64_t total = 0;
    for (const File* const timer : timers_) {
        total += host_.kernel.read(*timer).value;
    }
    return total;
}

} // namespace memsample
