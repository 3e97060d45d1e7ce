#pragma once

#include "advice/finding.hpp"

namespace memsample {

/// What is known of how a group of accesses to one object meets the caches.
struct AccessTraits {
    AccessTraits(const Profile& profile, const Breakdown& breakdown, const Group& group);

    std::optional<bool> is_beyond_l2;
    CacheEvidence evidence;       ///< for that
    std::uint64_t stride = 0;     ///< its length; 0 if none is known
    std::uint64_t used_bytes = 0; ///< of each stride; 0 if that is not known
    bool follows_links = false;
    bool crosses_rows = false; ///< as in `rows[i][j]` with `i` in the inner loop, which has no even stride

    /// In order and using most of each line, which prefetchers serve well.
    bool is_stream() const { return stride != 0 && !is_sparse(); }
    bool is_sparse() const;
};

} // namespace memsample
