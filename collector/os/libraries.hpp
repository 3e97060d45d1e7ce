#pragma once

#include <filesystem>
#include <vector>

namespace memsample {

/// The shared libraries that a program starts with, as the system's loader finds them. It runs none of their code.
std::vector<std::filesystem::path> libraries_of(const std::filesystem::path& program);

} // namespace memsample
