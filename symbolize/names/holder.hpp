#pragma once

// From a variable and a route, to the expression that the source would write for the pointer at the route's end.

#include "names/dwarf_types.hpp"
#include "names/whereabouts.hpp"

namespace memsample {

/// A pointer, a Fortran allocatable or a library's container, in which the program keeps a block.
struct Holder {
    std::string name; ///< such as `grid->cells`; empty if it is the compiler's own
    Dwarf_Die type{};
    std::int64_t offset = 0; ///< of the pointer, within a container
    bool is_member = false;
};

/// The route's last load is that of the pointer. None if no holder lies there.
std::optional<Holder> find_holder(TypeReader& types, Dwarf_Die variable, const Route& route, bool has_index);

/// Whether it is one of the standard libraries' types that own their memory.
bool is_container(TypeReader& types, Dwarf_Die& type);
bool is_smart_pointer(TypeReader& types, Dwarf_Die& type);

/// The entry whose type is that of a holder's elements; none if the debug info doesn't have it.
std::optional<Dwarf_Die> contents_of(TypeReader& types, Dwarf_Die type, std::int64_t offset);

} // namespace memsample
