#pragma once

// How reports give what `record --working-set` measured.

#include "analysis/layout/working_set.hpp"
#include "report/table.hpp"

namespace memsample {

/// `touched_bytes` and `touched_bytes_high`. People see one figure, or two where those differ.
void put_touched(Table& table, const std::optional<TouchedSize>& touched, ColumnRole role = ColumnRole::other);

/// How much is cold, as a sentence. There must be some objects.
std::string working_set_text(const std::vector<WatchedObject>& objects);

} // namespace memsample
