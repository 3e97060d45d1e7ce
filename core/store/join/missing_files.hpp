// Which of a run's files are absent, as far as the others tell.
#pragma once

#include "store/join/run_files.hpp"

namespace memsample {

/// For messages: the one file, or the folder of several.
std::string name_of_run(const std::vector<RunFile>& files);

/// As the launcher told it, or else as the highest rank implies. 0 outside an MPI job.
std::uint32_t count_ranks(const std::vector<RunFile>& files);

struct WantedRanks {
    std::vector<std::uint32_t> chosen; ///< sorted; empty for all
    std::uint32_t count = 0;           ///< assumed where the launcher told none
};

/// Warnings of ranks with no file, and of rotations that lack their start or their end. A hole within a rotation is a
/// flaw of the joined session.
std::vector<std::string> missing_file_warnings(const std::vector<RunFile>& files, const WantedRanks& wanted = {});

} // namespace memsample
