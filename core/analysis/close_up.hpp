#pragma once

// Consecutive accesses of one loop, and what their order shows.

#include "analysis/access_patterns.hpp"
#include "analysis/loop_accesses.hpp"
#include "support/page_size.hpp"

namespace memsample {

/// Which loop to look at. Without a site it is the heaviest, on the object if there is one.
struct CloseUpAim {
    Id site = 0;
    Id object = 0;
    bool takes_stand_ins = false; ///< Where no consecutive accesses were recorded, a sketch or single samples will do.
};

/// How the accesses fall in the sets of L1, which their addresses alone decide.
struct SetUse {
    std::uint64_t sets = 0;
    std::uint64_t ways = 0;
    std::uint64_t used_sets = 0;
    bool is_crowded = false; ///< More lines want one set at a time than it holds, while other sets are idle.

    std::uint64_t set_of(std::uint64_t address) const { return address / line_bytes % sets; }
};

struct CloseUp {
    enum class Basis : std::uint8_t {
        none,
        recorded, ///< The accesses followed each other in one thread.
        sketch,   ///< They are worked out from one sampled address and the stride in the code.
        samples,  ///< They are single samples, with many accesses between.
    };

    Basis basis = Basis::none;
    StreamChoice streams;
    LoopAccesses found;
    Id site = 0;   ///< the loop's main one on the object; 0 if no loop has an address
    Id object = 0; ///< in which the loop touches the most lines, unless another was asked for
    AccessPattern pattern;
    std::uint64_t pitch = 0; ///< of the rows that it crosses; 0 if it crosses none
    SetUse set_use;
    std::vector<Id> choices; ///< a site of each of the heaviest loops that have addresses

    /// The length of the rows that its accesses are folded into, unless the user gives one.
    std::uint64_t row_bytes() const { return pitch != 0 ? pitch : smallest_page_bytes; }
};

/// Where an access lies, if its object is seen as rows of one length.
struct FoldedAccess {
    SeenAccess access;
    std::uint64_t row = 0;    ///< from the lowest that was touched
    std::uint64_t column = 0; ///< in bytes
};

CloseUp make_close_up(const Profile& profile, const Selection& selection, const CloseUpAim& aim, const Job& job);

/// The accesses to the close-up's object, in their order. There must be some.
std::vector<FoldedAccess> fold_into_rows(const Profile& profile, const CloseUp& close_up, std::uint64_t row_bytes);

} // namespace memsample
