#pragma once

#include "profile/heap_chains.hpp"
#include "profile/heap_level.hpp"
#include "store/session.hpp"
#include "support/range.hpp"

namespace memsample {

/// Which blocks count, and when.
struct HeapFilter {
    std::vector<char> threads; ///< empty for all
    std::vector<char> chains;  ///< likewise
    std::vector<Range> times;  ///< into the recording, in order and apart; at least one
};

struct LargeBlock {
    Id chain = 0;
    Id thread = 0;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t birth = 0; ///< in microseconds of the session's clock
    std::uint64_t death = 0; ///< likewise; 0 if it was never freed
    Id call = 0;
};

/// One replay of a session's heap events, in memory that grows with the chains and not with the events.
struct HeapHistory {
    struct Chain {
        HeapLevel level;
        bool is_mapping = false;
    };

    HeapHistory(const Session& session, const HeapChains& names, const HeapFilter& filter, const Job& job);

    HeapLevel all;
    std::array<HeapLevel, 2> by_kind; ///< from the allocator, and from mmap
    std::map<Id, Chain> chains;
    std::map<Id, HeapLevel> threads;
    std::map<Id, HeapLevel> processes;
    std::vector<LargeBlock> largest; ///< the largest first
    std::uint64_t large_blocks = 0;
    std::uint64_t steps_to_peak = 0; ///< of the replay
};

/// Live bytes at even steps of time.
struct HeapCurve {
    struct Point {
        std::uint64_t time = 0;
        Estimate all;
        std::vector<double> series;
    };

    std::vector<Point> points;
    std::map<Id, double> at_peak; ///< by chain, when all together were highest
};

/// `series` are the chains to follow one by one.
HeapCurve trace_heap(const Session& session, const HeapChains& names, const HeapFilter& filter,
                     const HeapHistory& history, const std::vector<Id>& series, const Job& job);

} // namespace memsample
