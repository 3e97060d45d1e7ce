#pragma once

// Why a loop is slow, with the numbers that its remedy needs.

#include "model/records.hpp"

#include <variant>

namespace memsample {

namespace cause {

struct ColumnWalk {
    std::uint64_t stride = 0; ///< 0 if it crosses rows that a table points to
    std::uint64_t element_bytes = 0;
    bool needs_tiles = false; ///< Other data of the loop goes along rows, so a swap would only move the problem.
    std::uint64_t tile = 0;   ///< elements on a side
};

struct Conflict {
    std::uint64_t pitch = 0; ///< 0 if it is several arrays that start alike
    std::uint64_t padded_pitch = 0;
    std::uint64_t element_bytes = 0;
    std::uint64_t lines = 0; ///< that want the same sets; 0 if unknown
    std::uint32_t level = 0; ///< the farthest cache in which they do
    std::uint32_t ways = 0;
};

struct TlbMisses {
    std::uint64_t footprint = 0;
    std::uint64_t reach = 0; ///< of the TLBs
};

struct Bandwidth {
    double bytes_a_second = 0; ///< in each thread; 0 if unknown
    std::uint64_t footprint = 0;
    std::uint64_t block_bytes = 0; ///< that would stay in L2
};

struct SplitLines {
    std::uint64_t access_bytes = 0;
    double share = 0; ///< of the accesses
};

struct SparseUse {
    std::uint64_t element_bytes = 0;
    std::uint64_t used_bytes = 0;
    bool is_in_order = false;
    std::uint64_t footprint = 0;
    Id type = 0; ///< of the elements, if it is known
    std::vector<std::string> members;
};

struct PointerChase {
    std::uint64_t footprint = 0;
};

struct Scattered {
    std::uint64_t footprint = 0;
    std::uint64_t rounds_ahead = 0; ///< to prefetch; 0 if its misses overlap already
    std::uint64_t block_bytes = 0;  ///< that would stay in L2
    bool is_just_too_large = false; ///< for L2
};

} // namespace cause

using Cause = std::variant<cause::ColumnWalk, cause::Conflict, cause::TlbMisses, cause::Bandwidth, cause::SplitLines,
                           cause::SparseUse, cause::PointerChase, cause::Scattered>;

} // namespace memsample
