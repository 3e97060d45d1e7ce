#pragma once

#include "protocol/obstacle.hpp"

#include <string_view>

namespace memsample {

/// Why something runs untraced, as a clause.
std::string_view obstacle_text(agent::Obstacle obstacle);

} // namespace memsample
