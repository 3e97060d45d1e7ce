#pragma once

#include "scan/stream_choice.hpp"
#include "support/session_builder.hpp"

namespace memsample::test {

struct TracedAccess {
    Id site = 0;
    std::uint64_t address = 0;

    bool operator==(const TracedAccess&) const = default;
};
using Accesses = std::vector<TracedAccess>;

inline constexpr Id trace_stream = 2;

/// As a thread of the trace stream, with an access every `step` nanoseconds from `elapsed` on.
Chunk encode_trace(std::span<const TracedAccess> accesses, std::uint64_t elapsed = 0, std::uint64_t step = 10,
                   Id thread = 1);
void add_trace_stream(SessionBuilder& builder, Reduction reduction = Reduction::none);
/// The first `most` of a session's trace.
Accesses read_trace(const Profile& profile, const Selection& selection = {}, std::size_t most = SIZE_MAX);

/// For 4 KiB, 8 KiB, and so on to 64 MiB, from a simulation that shares nothing with the product.
std::vector<double> simulate_lru(const Accesses& accesses);
double largest_difference(const std::vector<double>& one, const std::vector<double>& other);

} // namespace memsample::test
