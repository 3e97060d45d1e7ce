// Which session files belong to one run: the ranks of an MPI job, and the files of a rotation.
#pragma once

#include "model/records.hpp"
#include "support/job.hpp"

#include <filesystem>
#include <vector>

namespace memsample {

struct RunFile {
    std::filesystem::path path;
    Run run;
    std::string failure;       ///< why it can't be read; empty if it can
    bool is_continued = false; ///< its recorder went on to another file
};

/// The session files in a folder, by name.
std::vector<std::filesystem::path> sessions_in(const std::filesystem::path& folder);

/// Reads only what each file says of its run.
std::vector<RunFile> read_run_files(const std::vector<std::filesystem::path>& paths, const Job& job);

/// The readable files, run by run in order of time, and within a run by rank and sequence.
std::vector<std::vector<RunFile>> group_by_run(std::vector<RunFile> files);

/// The files of the one run that the files and folders hold, with any unreadable ones last.
/// Throws, listing them, if there are several runs.
std::vector<RunFile> files_of_one_run(const std::vector<std::filesystem::path>& paths, const Job& job);

} // namespace memsample
