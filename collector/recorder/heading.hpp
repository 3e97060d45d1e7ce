#pragma once

#include "recorder/recording_parts.hpp"

namespace memsample {

/// Tells the listener what is about to be recorded, and returns what each file will say of that. `fallback` says what
/// the lack of an agent costs.
Heading announce(const RecordingParts& parts, const std::string& fallback);

} // namespace memsample
