#pragma once

#include "advice/verdict.hpp"

namespace memsample {

/// A sentence for each of its grounds.
std::string grounds_text(const MemoryVerdict& verdict);

} // namespace memsample
