#pragma once

// A detour is a hook that is made while the program runs, for one function of one library. It calls that very
// function, so its caller keeps the allocator that it would have had alone. Only one thread at a time may make them.

#include "base/library.hpp"
#include "heap/allocator_entries.hpp"

namespace memsample::agent {

/// What to call in place of the library's `function`; 0 if there is no room for another detour.
std::uint64_t make_detour(const Library& library, std::uint64_t function, Signature signature);
/// What was made for `function`; 0 if nothing was.
std::uint64_t detour_around(std::uint64_t function);

} // namespace memsample::agent
