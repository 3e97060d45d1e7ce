#pragma once

// The columns that name data. Scripts get an object's name, and people its label.

#include "profile/heap_history.hpp"
#include "profile/profile.hpp"
#include "report/table.hpp"

namespace memsample {

void put_object_name(Table& table, std::string_view key, std::string_view heading, const DataObject& object);

/// `label`, `type`, `count` and `variable`, for scripts. `name` is the label where the source tells nothing.
void put_source_label(Table& table, const SourceLabel& source, const std::string& name);

/// For the chains that have allocated only blocks that the history lists.
std::map<Id, SourceLabel> labels_of_chains(const Profile& profile, const HeapHistory& history);

} // namespace memsample
