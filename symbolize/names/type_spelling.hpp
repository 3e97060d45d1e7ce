#pragma once

// Types as the source would spell them, and what arrays of them are made of.

#include "names/dwarf_types.hpp"

namespace memsample {

/// The type itself, and not something that has it. Qualifiers are left out. A typedef keeps its name if
/// `keeps_typedefs` is set, unless that name is reserved for the library. Empty if the type has no name.
std::string spelling_of(TypeReader& types, Dwarf_Die type, bool keeps_typedefs);

/// What `die`'s type is an array of, or else that type. `die` is a variable, a pointer type or the like. Only the first
/// dimension of a variable is taken for the count, so that an element may be `double[3]`.
SourceElement element_of(TypeReader& types, Dwarf_Die die, bool keeps_typedefs);

/// Whether such a name is one that only the compiler and the standard library may use.
bool is_reserved_name(std::string_view name);

} // namespace memsample
