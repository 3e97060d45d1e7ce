#pragma once

#include <string>
#include <vector>

namespace memsample::python {

/// A guess, for what must be decided before the program runs: whether any word names Python, or the first a script of
/// it.
bool seems_to_run_python(const std::vector<std::string>& command);

} // namespace memsample::python
