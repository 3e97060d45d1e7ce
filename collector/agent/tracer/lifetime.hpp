#pragma once

// The tracer's start and its end. base/tracer_link.hpp has what the rest of the agent calls.

#include "protocol/channel.hpp"

namespace memsample::agent {

/// With the large segments. Null once the tracer has given back its addresses.
Channel* whole_channel();

/// Every thread goes native at its next dispatch, and stays so. It doesn't wait for that.
void stop_process(Obstacle obstacle);
/// Returns once no more ticks can come. A trace goes on without them.
void give_up_ticks(Obstacle obstacle);
bool wants_ticks();

} // namespace memsample::agent
