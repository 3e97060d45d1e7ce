#pragma once

#include "support/bytes.hpp"

namespace memsample {

/// Turns a chunk's addresses into one stream of surprises for each site. `numbers` has each row's site, below `sites`.
/// Returns the directory of the streams, and then the streams, in parts that are best compressed apart.
std::vector<Bytes> encode_addresses(std::span<const std::uint32_t> numbers, std::span<const std::uint64_t> addresses,
                                    std::size_t sites);

} // namespace memsample
