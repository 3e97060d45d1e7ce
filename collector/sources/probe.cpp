#include "sources/probe.hpp"

#include "os/clock.hpp"
#include "sources/event_set.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace memsample {
namespace {

/// Loads and stores over more memory than a second-level cache holds.
class MissMaker {
public:
    MissMaker() : memory_(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (memory_ == MAP_FAILED) {
            throw Error("cannot map memory: {}", errno_text());
        }
    }
    MissMaker(const MissMaker&) = delete;
    MissMaker& operator=(const MissMaker&) = delete;
    ~MissMaker() { ::munmap(memory_, size); }

    void work() {
        for (int step = 0; step < 4000; ++step) {
            volatile std::uint64_t& word = static_cast<std::uint64_t*>(memory_)[scramble(++count_) % (size / 8)];
            word = word + 1;
        }
    }

private:
    static constexpr std::size_t size = 4 * mib;
    void* memory_;
    std::uint64_t count_ = 0;
};

/// The user's period may be far too long for a short run.
void hasten(PlannedEvent& event) {
    constexpr std::uint64_t hardware_period = 2048;
    if (event.stream.id != 0) {
        event.attr.freq = 0;
        event.attr.sample_period = event.stream.source == Source::timer    ? 200 * microsecond
                                   : event.stream.source == Source::faults ? 16
                                   : event.role.kind == AccessKind::load
                                       ? hardware_period / 16
                                       : hardware_period * (event.stream.source == Source::ibs ? 8 : 1);
    }
}

} // namespace

ProbeResult probe(const Host& host, SourcePlan plan) {
    constexpr std::uint64_t enough_samples = 8;
    constexpr std::uint64_t patience = 60 * millisecond;
    std::ranges::for_each(plan.events, hasten);
    plan.samples_per_second = 0;
    EventSet events(host, plan, ::getpid(), EventSet::Start::tracking_now);
    MissMaker maker;
    ProbeResult result;
    for (const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
         (is_hardware(plan.source) ? result.with_address : result.samples) < enough_samples &&
         now(CLOCK_THREAD_CPUTIME_ID) - start < patience;) {
        events.set_sampling(true);
        maker.work();
        // This also empties the hardware's own buffer.
        events.set_sampling(false);
        Bytes records;
        events.drain(records);
        for (ByteSpan rest = records, bytes; !(bytes = take_record(rest)).empty();) {
            const PerfRecord record = events.decoder().decode(bytes);
            if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
                ++result.samples;
                result.with_address += sample->address != 0 ? 1 : 0;
            }
        }
    }
    if (result.samples == 0) {
        throw Unavailable("its events open, but give no samples{}",
                          is_hardware(plan.source) ? "; another profiler or a hypervisor may hold the counters" : "");
    }
    if (is_hardware(plan.source) && result.with_address == 0) {
        throw Unavailable("its events open, but their samples carry no address, as {}",
                          plan.source == Source::ibs ? "before Linux 6.1" : "under a hypervisor");
    }
    return result;
}

bool can_convert_perf_clock(const Host& host) {
    perf_event_attr attr = tracking_attr({});
    attr.inherit = 0;
    attr.disabled = 0;
    const File event = host.kernel.open(attr, 0, -1, nullptr);
    const auto memory = event ? host.kernel.map(event, page_size()) : nullptr;
    return memory && perf_clock_offset(*reinterpret_cast<const perf_event_mmap_page*>(memory.get()));
}

} // namespace memsample
