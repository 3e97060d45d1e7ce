#pragma once

// The order in which a scan reads its chunks. It never depends on the number of cores.

#include "scan/batch.hpp"
#include "store/session.hpp"

namespace memsample {

struct PlannedChunk {
    std::size_t index = 0; ///< in Session::sample_chunks
    /// No later chunk has a row from before this time, among those that are merged with it.
    std::uint64_t horizon = UINT64_MAX;
};

/// The chunks that go through the stages of a scan together.
struct Portion {
    std::vector<PlannedChunk> chunks;
    std::uint64_t rows_before = 0; ///< in all earlier portions
};

struct ScanPlan {
    std::vector<Portion> portions;
    std::uint64_t rows = 0;
};

/// `chunks` are places in Session::sample_chunks, in rising order. They stay so unless `order` is by time.
ScanPlan plan_scan(const Session& session, const std::vector<std::size_t>& chunks, Order order);

} // namespace memsample
