#pragma once

#include "advice/causes.hpp"
#include "advice/studied_loop.hpp"

namespace memsample {

/// None unless the use takes at most half of each element, and of each line that it fetches.
std::optional<cause::SparseUse> sparse_use_of(const Profile& profile, const DataUse& use);

} // namespace memsample
