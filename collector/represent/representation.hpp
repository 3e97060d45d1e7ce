#pragma once

#include <cstdint>

namespace memsample {

/// What --representative kept in full.
struct Representation {
    std::uint64_t windows = 0;
    std::uint64_t behaviours = 0;
    std::uint64_t accesses = 0; ///< that a trace's windows stand for; estimated
};

} // namespace memsample
