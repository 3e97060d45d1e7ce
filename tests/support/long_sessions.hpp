// Sessions that take a scan through more portions than it has lanes.
#pragma once

#include "support/traces.hpp"

namespace memsample::test {

/// Two threads take turns at three kinds of work, and at one contended line. Weights are uneven, so that sums of their
/// squares round differently in different orders. Returns the sum of the weights.
std::uint64_t write_long_samples(SessionBuilder& builder, std::uint64_t samples);

/// Two threads sweep and gather side by side, in chunks of `chunk_rows`. Returns each one's accesses.
std::array<Accesses, 2> write_long_trace(SessionBuilder& builder, std::size_t chunks_a_thread, std::size_t chunk_rows);

} // namespace memsample::test
