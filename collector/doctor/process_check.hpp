#pragma once

#include "doctor/doctor.hpp"

namespace memsample {

/// What a recording of a running process would have, and lack. It is healthy if one can be made. Throws if there is
/// no such process.
Checkup check_process(const Host& host, std::uint32_t pid);

} // namespace memsample
