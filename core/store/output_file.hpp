// Creates and reopens the files that sessions are written to. Root never writes through another user's link.
#pragma once

#include "support/file.hpp"

#include <filesystem>
#include <string>

namespace memsample {

/// A folder that stays the same one, whatever is renamed or planted on the way to it afterwards.
class OutputFolder {
public:
    /// Throws if it can't be reached, or if root would follow a link that another user owns.
    explicit OutputFolder(std::filesystem::path path, bool make_missing = false);

    /// Creates a file with mode 0600. One that is already there becomes `name.old`.
    File create(const std::string& name) const;
    /// Empty if the name is taken.
    File create_new(const std::string& name) const;
    File reopen(const std::string& name) const;
    void remove(const std::string& name) const;

    const std::filesystem::path& path() const { return path_; }
    int descriptor() const { return folder_.descriptor(); }

private:
    File open(const std::string& name, int flags) const;
    File locked(File file, const std::string& name) const;

    std::filesystem::path path_;
    File folder_;
};

File create_session_file(const std::filesystem::path& path, bool make_folders = false);
/// Creates `stem.msample`, or with `-2`, `-3`, ... if that is taken, and sets `path` to it.
File create_unique_session_file(const std::string& stem, std::filesystem::path& path);
/// While `path` itself is a link, and not another user's for root, what that leads to.
std::filesystem::path follow_trusted_links(std::filesystem::path path);
/// To append to a finished session. Throws if it is still being written.
File reopen_session_file(const std::filesystem::path& path);
bool is_being_written(const File& file);
} // namespace memsample
