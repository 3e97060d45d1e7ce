#pragma once

#include "support/subprocess.hpp"

namespace memsample::test {

struct DataCounts {
    double accesses = 0;
    double miss_ratio = 0;
};

/// Runs the command under Cachegrind, with a fully associative data cache of `bytes`.
DataCounts cachegrind_data_counts(const Words& command, std::uint64_t bytes, const Launch& launch);

} // namespace memsample::test
