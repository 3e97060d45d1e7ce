#pragma once

// What a session holds of the machine. docs/file-format.md describes every field.

#include <cstdint>

namespace memsample {

struct Cache {
    std::uint32_t level = 0;
    std::uint64_t size = 0;
    std::uint32_t line_size = 0;
    std::uint32_t ways = 0; ///< 0 if unknown, and then it is taken to be fully associative
    std::uint32_t cpus = 0; ///< that share it; 0 if unknown
};

/// A TLB for data, as far as it holds pages of one size.
struct Tlb {
    std::uint32_t level = 0;
    std::uint64_t page_bytes = 0;
    std::uint32_t entries = 0;
    std::uint32_t ways = 0;
};

/// What `memsample calibrate` measured on one core. Times are in picoseconds, and rates in bytes a second.
struct Calibration {
    std::uint64_t cycle = 0;
    std::uint64_t l2_latency = 0;
    std::uint64_t l3_latency = 0;
    std::uint64_t ram_latency = 0;
    std::uint64_t page_walk = 0;
    std::uint64_t split_access = 0; ///< what a load and a store across two lines each take longer
    std::uint64_t page_fault = 0;
    std::uint64_t l2_bandwidth = 0;
    std::uint64_t l3_bandwidth = 0;
    std::uint64_t ram_bandwidth = 0;
    std::uint64_t usable_l3_bytes = 0; ///< Other cores, and other guests of a host, take the rest.
};

} // namespace memsample
