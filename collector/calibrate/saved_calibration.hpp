#pragma once

// A calibration is kept in the user's cache folder, as a session with no samples.

#include "model/machine_records.hpp"
#include "os/system_root.hpp"

#include <vector>

namespace memsample {

/// Machines of one kind share a file, so that the nodes of a cluster need one calibration. Empty if there is no home.
std::filesystem::path calibration_path(const SystemRoot& root, const std::vector<Cache>& caches);

void save_calibration(const std::filesystem::path& path, const Calibration& calibration);
/// None if there is no such file, or it is damaged.
std::optional<Calibration> load_calibration(const std::filesystem::path& path);

} // namespace memsample
