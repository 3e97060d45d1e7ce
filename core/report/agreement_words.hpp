#pragma once

// What reports say of a job that was recorded with --agree.

#include "report/table.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// Adds how the selected ranks are covered by the traced ones, where that needs a word.
void note_stand_ins(std::vector<std::string>& notes, const StreamChoice& choice);

/// A row for each window and each rank that kept it, with the ranks that it stands for.
NamedTable agreed_windows_table(const Profile& profile);

/// For each rank, those that have kept a window for it.
std::map<std::uint32_t, std::vector<std::uint32_t>> leaders_by_rank(const Tables& tables);

} // namespace memsample
