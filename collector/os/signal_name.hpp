#pragma once

#include <string>

namespace memsample {

/// As in `SIGSEGV`; empty for a number that has no fixed name.
std::string signal_name(int signal);

} // namespace memsample
