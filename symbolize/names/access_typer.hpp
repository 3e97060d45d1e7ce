#pragma once

#include "names/dwarf_types.hpp"
#include "names/whereabouts.hpp"

namespace memsample {

/// Finds the type that an instruction accesses, by matching clues to where its function keeps variables.
class AccessTyper {
public:
    explicit AccessTyper(TypeReader& types) : types_(types) {}

    /// The clues' places and a fixed root are link-time addresses here. A struct wins over a scalar, and the
    /// program's own over the library's.
    TypedPlace type_access(Dwarf_Die& function, std::span<const TypeClue> clues, const FindGlobal& find_global);

private:
    void collect(Dwarf_Die& scope, CodeRanges ranges, int depth);
    TypedPlace follow(const Whereabouts& place, const TypeClue& clue);

    TypeReader& types_;
    const void* function_ = nullptr; ///< whose variables these are
    std::uint8_t frame_base_ = 0;
    std::vector<Whereabouts> variables_;
};

} // namespace memsample
