#pragma once

#include "profile/profile.hpp"
#include "report/writers.hpp"

namespace memsample {

/// The heaviest processes, objects and functions of a session, in as many lines as the terminal has.
void draw_top(std::ostream& out, const Profile& profile, const Terminal& terminal);

} // namespace memsample
