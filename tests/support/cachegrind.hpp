#pragma once

#include "support/subprocess.hpp"

namespace memsample::test {

struct DataCounts {
    double accesses = 0;
    double miss_ratio = 0;
};

/// Runs the command under Cachegrind, with a data cache of `bytes`, which is fully associative unless it has `ways`.
DataCounts cachegrind_data_counts(const Words& command, std::uint64_t bytes, const Launch& launch,
                                  std::uint64_t ways = 0);

} // namespace memsample::test
