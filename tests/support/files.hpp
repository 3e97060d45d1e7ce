#pragma once

#include <filesystem>
#include <string>

namespace memsample::test {

namespace fs = std::filesystem;

/// A folder that anyone may write to, removed at the end. Its name has a space and an accent, as users' folders do.
class TempDir {
public:
    TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;
    ~TempDir();

    const fs::path& path() const { return path_; }
    std::string operator/(std::string_view name) const { return (path_ / name).string(); }

private:
    fs::path path_;
};

std::string read_file(const fs::path& path);
/// Creates the folders that it needs.
void write_file(const fs::path& path, std::string_view contents);

/// Paths within the build and source trees.
std::string built(std::string_view relative);
std::string source(std::string_view relative);

/// The number of the line in tests/workloads/`file` whose comment is `marker`.
std::uint64_t marked_line(std::string_view file, std::string_view marker);

} // namespace memsample::test
