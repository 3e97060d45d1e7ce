#pragma once

// The kernel's ring-buffer records, decoded. Spans and views point into the record's bytes.

#include "support/bytes.hpp"

#include <optional>
#include <variant>

namespace memsample {

/// PERF_FORMAT_LOST, which headers have since Linux 6.0.
inline constexpr std::uint64_t read_format_lost = 1U << 4;

struct SampleRecord {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint64_t ip = 0;
    std::uint64_t address = 0;
    std::optional<std::uint32_t> cpu;
    std::uint64_t period = 0;
    std::uint32_t latency = 0;
    std::uint64_t data_source = 0;
    bool in_kernel = false;
    bool exact_ip = false;
    ByteSpan call_chain;            ///< 64-bit words, with the kernel's context marks
    std::uint64_t register_abi = 0; ///< PERF_SAMPLE_REGS_ABI_*
    std::uint64_t register_mask = 0;
    ByteSpan registers; ///< a 64-bit word for each bit of the mask
    ByteSpan stack;
};

struct MmapRecord {
    std::uint32_t pid = 0;
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    std::uint32_t protection = 0; ///< PROT_*
    bool in_kernel = false;
    std::string build_id;
    std::string path;
};

struct CommRecord {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    bool is_exec = false;
    std::string name;
};

struct TaskRecord {
    std::uint32_t pid = 0;
    std::uint32_t parent_pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t parent_tid = 0;
    bool is_exit = false;
    bool is_synthetic = false; ///< written by perf for a task that was already there
};

struct LostRecord {
    std::uint64_t count = 0;
    bool in_ring = true; ///< false if the hardware dropped samples, and nothing else is missing
};

struct ThrottleRecord {
    std::uint64_t stream_id = 0;
    bool throttled = false;
};

struct PerfRecord {
    std::size_t event = 0; ///< its index in the decoder
    std::uint64_t time = 0;
    std::optional<std::uint32_t> cpu;
    std::variant<std::monostate, SampleRecord, MmapRecord, CommRecord, TaskRecord, LostRecord, ThrottleRecord> body;
};

} // namespace memsample
