#pragma once

// The layout of types, and what their pointers point at.

#include "names/dwarf_entries.hpp"

#include <map>

namespace memsample {

/// Without typedefs and qualifiers; none for void.
std::optional<Dwarf_Die> plain_type_of(Dwarf_Die& die);
/// 0 if it is not fixed.
std::uint64_t size_of(Dwarf_Die& type);

class TypeReader {
public:
    /// Of the type of `die`, which is a variable, a member or a pointer type; if that is an array, of its
    /// elements. Null if it has no layout.
    std::shared_ptr<const SourceType> elements_of(Dwarf_Die& die, int depth = 0);
    /// The pointer type, or the type of a Fortran allocatable, whose value lies `offset` bytes into `die`'s.
    std::optional<Dwarf_Die> pointer_within(Dwarf_Die& die, std::int64_t offset, int depth = 0);

private:
    std::shared_ptr<const SourceType> layout_of(Dwarf_Die& type, std::string_view alias, int depth);
    const std::string& scoped_name(Dwarf_Die& type);
    void index_scopes(Dwarf_Die& scope, const std::string& prefix, int depth);

    std::map<const void*, std::shared_ptr<const SourceType>> layouts_;
    std::map<const void*, std::string> names_;
    std::map<std::string, Dwarf_Die> definitions_; ///< of the structs in the units that were looked at
};

} // namespace memsample
