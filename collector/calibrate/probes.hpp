#pragma once

// Small loops that each measure one cost of this machine.

#include "model/machine_records.hpp"

#include <functional>
#include <vector>

namespace memsample {

/// It takes a few seconds, and up to a gigabyte. `on_progress` gets the part that is done.
Calibration measure_machine(const std::vector<Cache>& caches, const std::function<void(double)>& on_progress);

} // namespace memsample
