#pragma once

#include "profile/profile.hpp"

#include <QString>

namespace memsample {

/// The command-line program: the one beside this program, or else the one on the PATH.
QString cli_program();

/// Opens a session, a perf.data by way of `memsample import`, or a folder of one run's ranks or rotated files. Null for
/// any other folder. It blocks.
std::shared_ptr<const Profile> load_profile(const std::filesystem::path& path, const std::vector<std::string>& wrappers,
                                            const Job& job);

} // namespace memsample
