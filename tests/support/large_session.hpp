#pragma once

#include "support/session_builder.hpp"

namespace memsample::test {

/// Three phases of twenty functions each take turns, at 100,000 samples a second. Finishes the session.
void write_large_session(SessionBuilder& builder, std::uint64_t samples);

} // namespace memsample::test
