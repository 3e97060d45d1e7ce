#include "sources/calibration.hpp"

#include "os/clock.hpp"
#include "perf/record_decoder.hpp"
#include "perf/ring.hpp"
#include "sources/refusal.hpp"
#include "stats/median.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

/// An event on the calling thread alone, whose samples are counted and thrown away.
class OwnEvent {
public:
    OwnEvent(const Host& host, perf_event_attr attr, std::uint64_t period) : kernel_(host.kernel) {
        attr.inherit = 0;
        attr.freq = 0;
        attr.sample_period = period;
        event_ = kernel_.open(attr, 0, -1, nullptr);
        if (!event_) {
            throw Unavailable("{}", explain_refusal(errno, attr, false, host.root));
        }
        const std::size_t bytes = page_size() + std::bit_ceil(std::max(2 * sample_bytes(attr), 2 * page_size()));
        memory_ = kernel_.map(event_, bytes);
        if (!memory_) {
            throw Unavailable("{}", explain_ring_refusal(errno, host.root));
        }
        ring_.emplace(std::span(memory_.get(), bytes), page_size());
    }

    void set_enabled(bool enabled) { kernel_.set_enabled(event_, enabled); }

    /// Whether there was a sample since the last call.
    bool take_samples() {
        records_.clear();
        ring_->drain(records_);
        return !records_.empty();
    }

private:
    PerfKernel& kernel_;
    File event_;
    std::shared_ptr<std::uint8_t> memory_;
    std::optional<Ring> ring_;
    Bytes records_;
};

} // namespace

void prepare_kernel_for_events() {
    real_kernel().open(base_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), 0, -1, nullptr);
}

std::uint64_t measure_interrupt_cost(const Host& host, perf_event_attr timer) {
    constexpr std::uint64_t period = 100 * microsecond;
    constexpr std::size_t enough_interrupts = 13;
    constexpr std::uint64_t patience = 20 * millisecond;
    constexpr std::uint64_t usual_in_a_vm = 25 * microsecond;
    // Copies of the stack would fill this small ring, and its wake-ups cost far more than they do. So those that only
    // serve the timer are left out, and reckoned at the speed of memory.
    constexpr std::uint64_t bytes_copied_a_nanosecond = 8;
    const bool has_short_stack = (timer.sample_type & PERF_SAMPLE_CALLCHAIN) == 0;
    const std::uint64_t copying =
        has_short_stack ? std::exchange(timer.sample_stack_user, 0) / bytes_copied_a_nanosecond : 0;
    OwnEvent event(host, timer, period);
    event.set_enabled(true);
    // The thread only reads the clock, so an interrupt shows as one long step just before a sample.
    std::vector<std::uint64_t> stalls;
    const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    while (stalls.size() < enough_interrupts && now(CLOCK_THREAD_CPUTIME_ID) - start < patience) {
        event.take_samples();
        std::uint64_t longest = 0;
        bool sampled = false;
        std::uint64_t previous = now();
        for (const std::uint64_t end = previous + 20 * period; !sampled && previous < end;) {
            sampled = event.take_samples();
            const std::uint64_t current = now();
            longest = std::max(longest, current - std::exchange(previous, current));
        }
        if (sampled) {
            stalls.push_back(longest);
        }
    }
    // At usual rates an interrupt finds its own code cold, and evicts some of the program's. On the
    // benchmark suite, that adds about half.
    return copying + (stalls.empty() ? usual_in_a_vm : median(std::move(stalls)) * 3 / 2);
}

FaultCosts measure_fault_costs(const Host& host, perf_event_attr faults) {
    constexpr std::size_t pages = 64;
    constexpr int rounds = 5;
    OwnEvent event(host, faults, 1);
    const std::size_t page = page_size();
    void* const memory = ::mmap(nullptr, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw Error("cannot map memory: {}", errno_text());
    }
    std::array<std::vector<std::uint64_t>, 2> times;
    for (int round = 0; round < 2 * rounds; ++round) {
        event.set_enabled(round % 2 == 1);
        ::madvise(memory, pages * page, MADV_DONTNEED);
        for (std::size_t index = 0; index < pages; ++index) {
            const std::uint64_t before = now();
            static_cast<volatile char*>(memory)[index * page] = 1;
            times.at(round % 2).push_back(now() - before);
            event.take_samples();
        }
    }
    ::munmap(memory, pages * page);
    constexpr std::uint64_t least = 50;
    const std::uint64_t plain = std::max(median(times[0]), least);
    return {plain, std::max(median(times[1]), plain + least) - plain};
}

} // namespace memsample
