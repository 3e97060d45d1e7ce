#pragma once

#include "names/dwarf_types.hpp"
#include "names/type_clue.hpp"

#include <functional>
#include <span>

namespace memsample {

/// Finds the type that an instruction accesses, by matching clues to where its function keeps variables.
class AccessTyper {
public:
    /// The variable that holds a link-time address; null if there is none.
    using FindGlobal = std::function<const SourceVariable*(std::uint64_t address)>;

    explicit AccessTyper(TypeReader& types) : types_(types) {}

    /// The clues' places and a fixed root are link-time addresses here. A struct wins over a scalar, and the
    /// program's own over the library's.
    TypedPlace type_access(Dwarf_Die& function, std::span<const TypeClue> clues, const FindGlobal& find_global);

private:
    /// Where a variable, or 8 bytes of it, is during some code.
    struct Whereabouts {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint8_t root = 0;
        std::int64_t offset = 0;
        bool is_value = false;  ///< root plus offset is its value, and not its address
        std::int64_t piece = 0; ///< how far into the variable
        Dwarf_Die variable{};
    };
    using Ranges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

    void collect(Dwarf_Die& scope, Ranges ranges, int depth);
    void add_expression(std::span<const Dwarf_Op> operations, Whereabouts base);
    TypedPlace follow(Whereabouts place, const TypeClue& clue);

    TypeReader& types_;
    const void* function_ = nullptr; ///< whose variables these are
    std::uint8_t frame_base_ = 0;
    std::vector<Whereabouts> variables_;
};

} // namespace memsample
