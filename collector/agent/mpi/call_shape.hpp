// Where each of MPI's calls has its data and its peer, and how those are read.
#pragma once

#include "mpi/library.hpp"
#include "protocol/note.hpp"

namespace memsample::mpi {

/// As many as any call has. Those beyond a call's own are whatever lay on the stack, and are never looked at.
using Arguments = std::array<Word, 12>;

struct Call {
    Arguments arguments{};
    bool has_large_counts = false; ///< It is the `_c` form, whose counts have 64 bits.
};

/// What the argument with the count holds.
enum class Counts : std::uint8_t {
    one,
    own_of_all,    ///< an array by rank, in which this rank's own entry counts
    all,           ///< an array by peer, which is summed
    all_with_types ///< likewise, and the types are such an array too
};

inline constexpr int none = -1;

// These hold the positions of arguments.
struct Data {
    int buffer = none;
    int count = none;
    int type = none;
    Counts counts = Counts::one;
};
struct Transfer {
    using Kind = agent::MpiCall::Kind;

    Kind kind = Kind::collective;
    Data data;
    int peer = none;
    int communicator = none;
    Data if_in_place;
    int status = none;
};
struct Shape {
    Transfer main;
    Transfer send; ///< of a call that also receives
};

/// Fills in the buffer, the bytes and the peer, once the call has succeeded.
void describe(agent::MpiCall& described, const Transfer& transfer, const Call& call, const Library& library);

/// Whether a call with large counts means the same as its usual form with the same arguments.
bool fits_usual_form(const Shape& shape, const Arguments& arguments);

namespace shapes {

using enum agent::MpiCall::Kind;
using enum Counts;

inline constexpr Shape sending{{send, {0, 1, 2}, 3, 5}};
inline constexpr Shape receiving{{receive, {0, 1, 2}, 3, 5, {}, 6}};
inline constexpr Shape posting{{receive, {0, 1, 2}, 3, 5}};
inline constexpr Shape exchanging{{receive, {5, 6, 7}, 8, 10, {}, 11}, {send, {0, 1, 2}, 3, 10}};
inline constexpr Shape replacing{{receive, {0, 1, 2}, 5, 7, {}, 8}, {send, {0, 1, 2}, 3, 7}};
inline constexpr Shape waiting{{wait}};
inline constexpr Shape joining{{collective, {}, none, 0}};
inline constexpr Shape broadcasting{{collective, {0, 1, 2}, 3, 4}};
inline constexpr Shape reducing{{collective, {0, 2, 3}, 5, 6, {1, 2, 3}}};
inline constexpr Shape combining{{collective, {0, 2, 3}, none, 5, {1, 2, 3}}};
inline constexpr Shape combining_unequal{{collective, {0, 2, 3, own_of_all}, none, 5, {1, 2, 3, own_of_all}}};
inline constexpr Shape gathering{{collective, {0, 1, 2}, 6, 7, {3, 4, 5}}};
inline constexpr Shape gathering_unequal{{collective, {0, 1, 2}, 7, 8, {3, 4, 6, own_of_all}}};
inline constexpr Shape scattering{{collective, {3, 4, 5}, 6, 7, {0, 1, 2}}};
inline constexpr Shape scattering_unequal{{collective, {4, 5, 6}, 7, 8, {0, 1, 3, own_of_all}}};
inline constexpr Shape sharing{{collective, {0, 1, 2}, none, 6, {3, 4, 5}}};
inline constexpr Shape sharing_unequal{{collective, {0, 1, 2}, none, 7, {3, 4, 6, own_of_all}}};
inline constexpr Shape dealing_unequal{{collective, {0, 1, 3, all}, none, 8, {4, 5, 7, all}}};
inline constexpr Shape dealing_typed{{collective, {0, 1, 3, all_with_types}, none, 8, {4, 5, 7, all_with_types}}};

} // namespace shapes
} // namespace memsample::mpi
