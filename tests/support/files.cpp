#include "support/files.hpp"

#include "support/text.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace memsample::test {

TempDir::TempDir() {
    std::string name = (fs::temp_directory_path() / "memsample tést-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) {
        throw Error("cannot make {}: {}", name, errno_text());
    }
    path_ = name;
    fs::permissions(path_, fs::perms::all);
}

TempDir::~TempDir() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return contents.str();
}

void write_file(const fs::path& path, std::string_view contents) {
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << contents;
}

std::string built(std::string_view relative) {
    return (fs::path(MEMSAMPLE_BINARY_DIR) / relative).string();
}

std::string source(std::string_view relative) {
    return (fs::path(MEMSAMPLE_SOURCE_DIR) / relative).string();
}

std::uint64_t marked_line(std::string_view file, std::string_view marker) {
    std::uint64_t number = 0;
    for (const std::string& line : split(read_file(source(fmt::format("tests/workloads/{}", file))), '\n')) {
        ++number;
        if (line.ends_with(fmt::format("// {}", marker)) || line.ends_with(fmt::format("/* {} */", marker)) ||
            line.ends_with(fmt::format("! {}", marker))) {
            return number;
        }
    }
    throw Error("{} has no line marked {}", file, marker);
}

} // namespace memsample::test
