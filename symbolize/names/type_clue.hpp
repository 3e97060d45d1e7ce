#pragma once

#include <cstdint>
#include <optional>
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
    /// That number varies, so it is not just the distance to a member.
    bool has_index = false;
};

/// What the machine code around a call shows of where an allocated block goes.
struct CallClues {
    struct Result {
        TypeClue clue;            ///< leads to the pointer's value
        std::uint64_t header = 0; ///< that was added to the call's result
    };

    std::vector<Result> results;                  ///< the earliest first
    std::optional<std::uint64_t> returned_header; ///< set if the function returns the result, with so much added
    bool uses_result = false;                     ///< as a pointer, and not as a status
    std::uint64_t function = 0;                   ///< where the calling one starts
    std::uint64_t callee = 0;                     ///< 0 unless the call is direct
    std::vector<TypeClue> first_argument;
    /// The first argument of a later call, whose second is the result or this call's first argument.
    std::vector<TypeClue> next_receiver;

    template <class Visit> void for_each_clue(Visit visit) {
        for (Result& result : results) {
            visit(result.clue);
        }
        for (std::vector<TypeClue>* const clues : {&first_argument, &next_receiver}) {
            for (TypeClue& clue : *clues) {
                visit(clue);
            }
        }
    }
};

} // namespace memsample
