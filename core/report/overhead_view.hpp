#pragma once

#include "model/tables.hpp"

namespace memsample {

/// What recording costs against the program alone, or that noise hides it.
std::string overhead_sentence(const Tables& tables);

} // namespace memsample
