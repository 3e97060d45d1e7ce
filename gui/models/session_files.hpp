#pragma once

#include "profile/profile.hpp"
#include "report/table.hpp"

#include <QString>

namespace memsample {

/// The command-line program: the one beside this program, or else the one on the PATH.
QString cli_program();

/// Opens a session, a perf.data by way of `memsample import`, or a folder of one run's ranks or rotated files. Null for
/// any other folder. It blocks.
std::shared_ptr<const Profile> load_profile(const std::filesystem::path& path, const std::vector<std::string>& wrappers,
                                            const Job& job);

/// The sessions and perf.data files in a folder, newest first.
std::vector<std::filesystem::path> list_sessions(const std::filesystem::path& folder);
/// A row for each file that is still there, with its `path`.
Table describe_sessions(const std::vector<std::filesystem::path>& paths, const Job& job);

} // namespace memsample
