#pragma once

#include <filesystem>
#include <vector>

namespace memsample {

/// Of the dynamic loader that has started this program.
std::string own_loader_path();

/// The shared libraries that a program starts with, as the system's loader finds them. It runs none of their code.
std::vector<std::filesystem::path> libraries_of(const std::filesystem::path& program);

/// A library by its path, by its file's name, or by a short name such as `jemalloc`. Empty if there is none.
std::filesystem::path find_library(const std::string& name);

} // namespace memsample
