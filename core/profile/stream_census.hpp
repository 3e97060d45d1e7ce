#pragma once

#include "store/session.hpp"

#include <span>

namespace memsample {

/// Which kinds of sample each stream holds. A stream's description doesn't tell: IBS samples both kinds, and whether
/// there are latencies depends on the CPU and on how the file was recorded.
///
/// Only sessions with a PMU's samples are read, and of a large one only chunks from all over it. The counts are good
/// for proportions, and for whether there are any.
class StreamCensus {
public:
    struct Counts {
        std::uint64_t loads = 0; ///< with the samples of no known kind
        std::uint64_t stores = 0;
        std::uint64_t loads_from_l1 = 0;
        std::uint64_t timed_loads = 0;
        std::uint64_t timed_stores = 0;
    };

    StreamCensus(const Session& session, const Job& job);

    Counts of(std::span<const Id> streams) const;
    /// The part of the samples, other than bursts and traces, that these streams have; 1 if none were read.
    double share_of(std::span<const Id> streams) const;

private:
    /// Returns whether it read every row.
    bool count(const Session& session, std::uint64_t most_rows, const Job& job);

    std::vector<Counts> counts_; ///< by stream
    std::uint64_t rows_ = 0;
};

} // namespace memsample
