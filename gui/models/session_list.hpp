#pragma once

#include "report/table.hpp"
#include "support/job.hpp"

#include <filesystem>

namespace memsample {

/// What the start page shows of a session, a perf.data or a folder of sessions.
struct ListedSession {
    std::filesystem::path path;
    bool is_folder = false;
    bool is_being_written = false;
    std::uint64_t change_time = 0;
    std::uint64_t date = 0;
    std::uint64_t size = 0;
    std::optional<std::uint64_t> duration;
    std::string command;
    std::string mode;
    std::optional<std::string> verdict; ///< none while it is yet to be found
};

/// What a folder holds, the newest first, and then the recent sessions from elsewhere that are still there. Those that
/// have not changed are taken from `known`.
std::vector<ListedSession> list_sessions(const std::filesystem::path& folder,
                                         const std::vector<std::filesystem::path>& recent,
                                         const std::vector<ListedSession>& known, const Job& job);

/// Whether it is memory-bound, and its first finding. That takes a scan.
std::string find_verdict(const std::filesystem::path& path, const Job& job);

/// A row's subject has its path as the file.
Table sessions_table(const std::vector<ListedSession>& sessions, const std::filesystem::path& folder);

} // namespace memsample
