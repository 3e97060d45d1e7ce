#include "calibrate/probes.hpp"

#include "locality/machine.hpp"
#include "os/clock.hpp"
#include "os/perf_kernel.hpp"
#include "stats/median.hpp"
#include "support/page_size.hpp"

#include <sys/mman.h>

#include <cstring>
#include <numeric>
#include <random>

namespace memsample {
namespace {

template <class Value> void keep_alive(const Value& value) {
    asm volatile("" : : "r"(value) : "memory");
}

/// Memory that starts at a huge page's boundary, and is not yet touched.
class ProbeMemory {
public:
    ProbeMemory(std::uint64_t bytes, bool wants_huge_pages)
        : mapped_bytes_(bytes + huge_page_bytes),
          mapping_(::mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        if (mapping_ == MAP_FAILED) {
            throw Error("cannot map {} to measure with: {}", format_size(bytes), errno_text());
        }
        ::madvise(mapping_, mapped_bytes_, wants_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }
    ProbeMemory(const ProbeMemory&) = delete;
    ProbeMemory& operator=(const ProbeMemory&) = delete;
    ~ProbeMemory() { ::munmap(mapping_, mapped_bytes_); }

    char* data() const {
        return static_cast<char*>(mapping_) + (0 - reinterpret_cast<std::uintptr_t>(mapping_)) % huge_page_bytes;
    }

private:
    std::uint64_t mapped_bytes_;
    void* mapping_;
};

/// The picoseconds that one of `steps` takes. It is the median of some tries, which passes over interruptions.
template <class Work> double time_of_a_step(std::uint64_t steps, Work work) {
    std::vector<std::uint64_t> times(5);
    for (std::uint64_t& time : times) {
        const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
        work();
        time = now(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    return 1000 * ratio(median(times), steps);
}

/// A product takes three cycles on nearly every core, and no core can skip it, as some do an addition.
double cycle_time() {
    constexpr std::uint64_t products = 5'000'000;
    return time_of_a_step(3 * products, [] {
        std::uint64_t value = 3;
        for (std::uint64_t product = 0; product < products; ++product) {
            value *= value;
            asm volatile("" : "+r"(value));
        }
    });
}

/// Follows a random ring through `count` places, which `offset_of` gives.
template <class OffsetOf> double chase_time(char* memory, std::uint64_t count, OffsetOf offset_of) {
    constexpr std::uint64_t steps = 200'000;
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    for (std::uint64_t place = 0; place < count; ++place) {
        const char* const next = memory + offset_of(order[(place + 1) % count]);
        std::memcpy(memory + offset_of(order[place]), &next, sizeof next);
    }
    const char* node = memory + offset_of(0);
    const auto follow = [&node](std::uint64_t left) {
        for (; left > 0; --left) {
            node = *reinterpret_cast<const char* const*>(node);
        }
        keep_alive(node);
    };
    follow(std::min(count, 2 * steps));
    return time_of_a_step(steps, [&] { follow(steps); });
}

double latency_within(const ProbeMemory& memory, std::uint64_t bytes) {
    return chase_time(memory.data(), bytes / line_bytes, [](std::uint64_t line) { return line * line_bytes; });
}

/// Reads a word of every line, so that the core is never what limits it.
double bandwidth_within(const ProbeMemory& memory, std::uint64_t bytes) {
    const std::uint64_t passes = std::max<std::uint64_t>(128 * mib / bytes, 1);
    const char* const data = memory.data();
    const double byte_time = time_of_a_step(passes * bytes, [&] {
        for (std::uint64_t pass = 0; pass < passes; ++pass) {
            std::uint64_t sum = 0;
            for (std::uint64_t offset = 0; offset < bytes; offset += line_bytes) {
                sum += static_cast<unsigned char>(data[offset]);
            }
            keep_alive(sum);
        }
    });
    return ratio(1e12, byte_time);
}

/// One line of each of many pages fits in L2, but their translations don't fit in the TLBs.
double page_walk_time(double l2_latency) {
    constexpr std::uint64_t pages = 8192;
    const ProbeMemory memory(pages * page_size(), false);
    const double with_walks = chase_time(memory.data(), pages, [](std::uint64_t page) {
        return page * page_size() + page % (page_size() / line_bytes) * line_bytes;
    });
    return with_walks - l2_latency;
}

double update_time(char* first) {
    constexpr std::uint64_t lines = 60;
    constexpr std::uint64_t passes = 40'000;
    return time_of_a_step(2 * lines * passes, [first] {
        for (std::uint64_t pass = 0; pass < passes; ++pass) {
#pragma GCC unroll 10
            for (std::uint64_t line = 0; line < lines; ++line) {
                std::uint64_t word = 0;
                std::memcpy(&word, first + line * line_bytes, sizeof word);
                ++word;
                std::memcpy(first + line * line_bytes, &word, sizeof word);
            }
            keep_alive(first);
        }
    });
}

double page_fault_time() {
    constexpr std::uint64_t pages = 4096;
    return time_of_a_step(pages, [] {
        const ProbeMemory memory(pages * page_size(), false);
        for (std::uint64_t page = 0; page < pages; ++page) {
            memory.data()[page * page_size()] = 1;
        }
        keep_alive(memory.data());
    });
}

/// Never 0, which stands for what is not known.
std::uint64_t whole_cost(double cost) {
    return static_cast<std::uint64_t>(std::max(cost, 1.0));
}

} // namespace

Calibration measure_machine(const std::vector<Cache>& caches, const std::function<void(double)>& on_progress) {
    const std::uint64_t l2_bytes = cache_at(caches, 2).size;
    const std::uint64_t l3_bytes = std::max(cache_at(caches, 3).size, 4 * l2_bytes);
    const std::uint64_t ram_bytes = std::clamp(3 * l3_bytes, 128 * mib, 1024 * mib);
    const std::uint64_t in_l2 = l2_bytes / 4;
    const std::uint64_t in_l3 = std::min(2 * l2_bytes, ram_bytes);
    const ProbeMemory memory(ram_bytes, true);
    std::memset(memory.data(), 1, ram_bytes);

    Calibration result{.cycle = whole_cost(cycle_time()),
                       .l2_latency = whole_cost(latency_within(memory, in_l2)),
                       .l3_latency = whole_cost(latency_within(memory, in_l3)),
                       .ram_latency = whole_cost(latency_within(memory, ram_bytes))};
    on_progress(0.5);
    result.page_walk = whole_cost(page_walk_time(static_cast<double>(result.l2_latency)));
    result.split_access = whole_cost(update_time(memory.data() + line_bytes - 4) - update_time(memory.data()));
    result.page_fault = whole_cost(page_fault_time());
    result.l2_bandwidth = whole_cost(bandwidth_within(memory, in_l2));
    result.l3_bandwidth = whole_cost(bandwidth_within(memory, in_l3));
    result.ram_bandwidth = whole_cost(bandwidth_within(memory, ram_bytes));
    on_progress(0.7);

    const double halfway = ratio(result.l3_latency + result.ram_latency, 2);
    result.usable_l3_bytes = in_l3;
    while (2 * result.usable_l3_bytes <= std::min(l3_bytes, ram_bytes) &&
           latency_within(memory, 2 * result.usable_l3_bytes) < halfway) {
        result.usable_l3_bytes *= 2;
    }
    return result;
}

} // namespace memsample
