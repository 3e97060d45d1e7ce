#pragma once

#include "report/table.hpp"

#include <filesystem>

namespace memsample {

/// The programs that this user may record, the largest first. A row's owner has its pid.
Table list_processes(const std::filesystem::path& proc);

} // namespace memsample
