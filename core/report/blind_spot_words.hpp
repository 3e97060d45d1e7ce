#pragma once

// The recorder says these too, when it ends.

#include "model/records.hpp"

namespace memsample {

/// Why a finished recording may hold no samples at all.
std::string why_no_samples(const Ending& ending, bool paused);

std::string untraced_text(const Untraced& untraced, bool wanted_accesses);
std::string lost_heap_text(std::uint64_t events);

} // namespace memsample
