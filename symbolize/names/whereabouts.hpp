#pragma once

// Where a function keeps its variables, in the terms of a TypeClue.

#include "names/dwarf_entries.hpp"
#include "names/type_clue.hpp"

#include <functional>
#include <span>

namespace memsample {

/// Where a variable, or a piece of it, is during some code.
struct Whereabouts {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint8_t root = 0;
    std::int64_t offset = 0;
    bool is_value = false;        ///< root plus offset is its value, and not its address
    bool is_indirect = false;     ///< its address lies at root plus offset
    std::int64_t piece = 0;       ///< how far into the variable
    std::uint64_t piece_size = 0; ///< 0 for all of it
    Dwarf_Die variable{};

    bool meets(const TypeClue& clue) const { return root == clue.root && start <= clue.last && end > clue.first; }
};

using CodeRanges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// The variable that holds a link-time address; null if there is none.
using FindGlobal = std::function<const SourceVariable*(std::uint64_t address)>;

/// The root that the function's DW_OP_fbreg stands for.
std::uint8_t frame_base_of(Dwarf_Die& function);

/// Appends the places of a variable or a parameter; any other entry has none. One that never moves is there for
/// all of `scope`.
void add_whereabouts(Dwarf_Die& variable, const CodeRanges& scope, std::uint8_t frame_base,
                     std::vector<Whereabouts>& places);

/// The global that a clue starts from, if it does.
std::optional<Whereabouts> global_of(const TypeClue& clue, const FindGlobal& find_global);

/// A clue, as seen from a variable.
struct Route {
    std::int64_t offset = 0; ///< into the variable
    /// For each load: what is added to the pointer that lies at the place so far.
    std::vector<std::int64_t> loads;
};

/// None if the clue misses the variable.
std::optional<Route> route_from(Whereabouts place, const TypeClue& clue, std::uint8_t frame_base);

/// Calls `visit(start, end, operations)` for each expression in a variable's location. `end` is UINT64_MAX for one
/// that always holds.
template <class Visit> void for_each_location(Dwarf_Attribute& location, Visit visit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    for (std::ptrdiff_t next = 0;
         (next = dwarf_getlocations(&location, next, &base, &start, &end, &operations, &count)) > 0;) {
        visit(start, end, std::span<const Dwarf_Op>(operations, count));
    }
}

} // namespace memsample
