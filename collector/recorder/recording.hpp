#pragma once

#include "recorder/recording_parts.hpp"

namespace memsample {

/// Records from the program's start to the closing of the last file. The child may outlive it. It throws only before
/// the child is released. `fallback` says what the lack of an agent costs.
void run_recording(RecordingParts& parts, const std::string& fallback);

} // namespace memsample
