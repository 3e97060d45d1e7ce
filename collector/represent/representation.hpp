#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace memsample {

/// What --representative kept in full.
struct Representation {
    std::uint64_t windows = 0;
    std::uint64_t behaviours = 0;
    std::uint64_t accesses = 0;          ///< that a trace's windows stand for; estimated
    std::optional<std::uint32_t> leader; ///< under --agree, the other rank that kept the last window for this one
    bool lacks_agreement = false;
};

/// It follows "the ranks".
inline constexpr std::string_view no_agreement_text =
    "agreed on no window, so there are only samples; that takes a dozen iterations with calls of MPI in "
    "every rank, and some tenths of a second of work";

} // namespace memsample
