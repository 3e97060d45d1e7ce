#pragma once

#include "convert/converter.hpp"
#include "import/perf_metadata.hpp"

#include <linux/perf_event.h>

namespace memsample {

struct EventMeaning {
    Stream stream;
    EventRole role;
};

/// Works out from its attr and its name what an imported event's samples are. Ids are left at 0.
EventMeaning meaning_of(const perf_event_attr& attr, std::size_t index, const PerfMetadata& metadata);

} // namespace memsample
