#pragma once

#include "codec/trace_blocks.hpp"

namespace memsample {

/// Passes through a chunk's blocks, in order.
struct Passes {
    std::span<const std::uint16_t> exits;
    std::span<const std::uint64_t> values;
};

/// The parts that hold the values, for ValueDecoder. `counts` has the number of passes by each exit.
std::vector<Bytes> encode_values(const TraceBlocks& code, Passes passes, std::span<const std::uint32_t> counts,
                                 std::span<const Passes> trials);

} // namespace memsample
