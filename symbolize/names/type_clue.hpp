#pragma once

#include <cstdint>
#include <vector>

namespace memsample {

/// One way in which an instruction's address was reached, from a value that debug info may have a type for.
struct TypeClue {
    /// Beside the general registers, by their DWARF numbers.
    static constexpr std::uint8_t frame_address = 17;
    static constexpr std::uint8_t module_base = 18; ///< what a session's data offsets count from

    std::uint8_t root = 0;
    /// The root has this value at the start of the instructions from `first` to `last`.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    /// The first is added to the root. Each further one is added to the pointer that lies at the sum so far.
    std::vector<std::int64_t> offsets;
    /// An unknown number of elements was added too, after the last load.
    bool is_indexed = false;
};

} // namespace memsample
