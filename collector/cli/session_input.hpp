#pragma once

#include "cli/console.hpp"
#include "names/file_finder.hpp"
#include "scan/selection.hpp"
#include "store/join/run_files.hpp"

#include <set>

namespace memsample {

/// Opens the sessions of a command that reads them, and tells on stderr what they lack, once for each warning.
/// It tells that before any result is written, since the command may then fail, or its pipe be closed.
class SessionInput {
public:
    explicit SessionInput(Progress& progress) : progress_(progress) {}

    /// The files of the run that the operands name, or else the newest one in the current folder.
    std::vector<RunFile> choose(const std::vector<std::string>& operands, const Selection& selection = {});
    /// A perf.data is imported on the way, into memory.
    std::unique_ptr<Profile> open(const std::vector<RunFile>& files, const Job& job, const SearchPaths& paths = {},
                                  const std::vector<std::string>& wrappers = {});

    /// Chooses and opens a run, and resolves the selection in it. `job` becomes what is left of it for the command's
    /// work.
    std::unique_ptr<Profile> open_selected(const std::vector<std::string>& operands, Selection& selection, Job& job,
                                           const SearchPaths& paths = {},
                                           const std::vector<std::string>& wrappers = {});

    /// Call it after reading the profile that was opened last: rows may be malformed in spite of their checksum.
    void warn_of_late_damage(const Profile& profile);
    /// For a session that is not opened as a profile.
    void warn_of(const Session& session, const std::string& name);
    void warn(const std::vector<std::string>& warnings);

private:
    std::unique_ptr<Profile> import_into_memory(const std::filesystem::path& path, const SearchPaths& paths,
                                                const Job& job);

    Progress& progress_;
    std::string name_; ///< of the run that was opened last
    std::set<std::string> said_;
};

} // namespace memsample
