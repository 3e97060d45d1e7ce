#pragma once

#include "os/perf_kernel.hpp"
#include "perf/record_decoder.hpp"

#include <map>
#include <set>

namespace memsample {

/// Signals each thread that has an agent, at even steps of its CPU time, and only while it runs user code, so
/// that no system call is interrupted. The events belong to the recorder, and end with it.
class Ticker {
public:
    Ticker(const Host& host, std::uint64_t period);

    /// Learns from a drain of the rings which threads have started and ended.
    void follow(ByteSpan records, const RecordDecoder& decoder, std::uint64_t time);
    /// Threads for which the kernel gave no event.
    std::uint64_t refused() const { return refused_; }

private:
    struct Waiting {
        std::uint32_t pid = 0;
        std::uint64_t seen_at = 0;
        std::uint64_t next_try = 0;
    };

    struct Ticked {
        std::uint32_t pid = 0;
        File event;
        int times_held = 0;
    };

    void check_next_thread(std::uint64_t time);
    /// False if it is worth trying again.
    bool try_to_start(std::uint32_t pid, std::uint32_t tid);
    bool has_agent(std::uint32_t pid, std::uint32_t tid);

    const Host& host_;
    std::uint64_t period_;
    std::map<std::uint32_t, Waiting> waiting_; ///< by tid
    std::map<std::uint32_t, Ticked> events_;
    std::uint64_t most_events_;
    std::uint64_t next_check_ = 0;
    std::uint32_t last_checked_ = 0;
    std::set<std::uint32_t> with_channel_; ///< pids
    std::uint64_t refused_ = 0;
};

} // namespace memsample
