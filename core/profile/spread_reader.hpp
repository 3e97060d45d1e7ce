#pragma once

#include "profile/row_cutter.hpp"

#include <functional>

namespace memsample {

inline constexpr std::uint64_t all_rows = UINT64_MAX;

/// Gives `take` the rows of some chunks in their order: all of them, or about `most_rows` from all over the list.
/// Returns whether it gave all. It is for the looks that opening a session needs, before there can be a scan.
bool read_spread(const Session& session, std::span<const StoredChunk> chunks, FieldSet fields, std::uint64_t most_rows,
                 const Job& job, const std::function<void(const Rows&)>& take);

} // namespace memsample
