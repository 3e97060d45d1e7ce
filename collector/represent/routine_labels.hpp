#pragma once

#include "represent/strips.hpp"

namespace memsample {

/// So many routines can be counted at once. The CPU has four watchpoints, and the program may want one.
inline constexpr std::size_t most_markers = 3;

/// A routine is what runs together: a loop nest, or several that take turns so often that a probe shows their mix.
/// One function on a small hot array and on a large cold one makes two. They are numbered from 0, by falling size.
struct RoutineLabels {
    std::vector<std::uint8_t> of_strips;
    std::size_t count = 0;
};

RoutineLabels label_routines(const Strips& strips);

/// How many draws each spot got, in all strips.
std::vector<std::uint64_t> draws_by_spot(const Strips& strips);

} // namespace memsample
