#pragma once

#include "os/pmu.hpp"

namespace memsample {

/// An event of this machine's x86 core by its vendor's name, such as MEM_LOAD_RETIRED:L3_MISS; none if there is no such
/// event.
std::optional<EventConfig> encode_with_libpfm(const std::string& name);

} // namespace memsample
