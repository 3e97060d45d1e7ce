#pragma once

// The layout of types, and what their pointers point at.

#include "names/dwarf_entries.hpp"

#include <map>

namespace memsample {

bool is_record(Dwarf_Die& type);
/// Or a reference, or a Fortran array that has a descriptor.
bool is_pointer(Dwarf_Die& type);
std::optional<Dwarf_Die> referred_type(Dwarf_Die& die);
/// Without typedefs and qualifiers; none for void.
std::optional<Dwarf_Die> plain_type_of(Dwarf_Die& die);
/// The fields of a tuple, which Rust calls `__0`, `__1` and so on, are plain numbers.
std::string_view member_name(Dwarf_Die& member);
std::optional<Dwarf_Die> first_type_parameter(Dwarf_Die& type);
/// 0 if it is not fixed.
std::uint64_t size_of(Dwarf_Die& type);

/// Calls `visit(member, offset)` for each part of a struct that has a fixed place.
template <class Visit> void for_each_part(Dwarf_Die& record, Visit visit) {
    for_each_child(record, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&child, DW_AT_declaration) != 0) {
            return;
        }
        Dwarf_Attribute place;
        Dwarf_Word offset = number_attribute(child, DW_AT_data_bit_offset) / 8;
        Dwarf_Op* operations = nullptr;
        std::size_t count = 0;
        if (dwarf_attr(&child, DW_AT_data_member_location, &place) == nullptr ||
            dwarf_formudata(&place, &offset) == 0) {
            visit(child, offset);
        } else if (dwarf_getlocation(&place, &operations, &count) == 0 && count == 1) {
            visit(child, operations[0].number);
        }
    });
}

class TypeReader {
public:
    /// Of the type of `die`, which is a variable, a member or a pointer type; if that is an array, of its
    /// elements. Null if it has no layout.
    std::shared_ptr<const SourceType> elements_of(Dwarf_Die& die, int depth = 0);
    /// The pointer type, or the type of a Fortran allocatable, whose value lies `offset` bytes into `die`'s.
    std::optional<Dwarf_Die> pointer_within(Dwarf_Die& die, std::int64_t offset, int depth = 0);
    /// Likewise, within a struct.
    std::optional<Dwarf_Die> pointer_among_members(Dwarf_Die& record, std::int64_t offset, int depth = 0);
    /// Of a struct or an enum, with its namespaces.
    const std::string& scoped_name(Dwarf_Die& type);

private:
    std::shared_ptr<const SourceType> layout_of(Dwarf_Die& type, std::string_view alias, int depth);
    SourceType::Member read_member(Dwarf_Die& die, std::uint64_t offset, std::uint64_t owner_size, int depth);
    void add_variants(Dwarf_Die& variants, SourceType& layout);
    void index_scopes(Dwarf_Die& scope, const std::string& prefix, int depth);

    std::map<const void*, std::shared_ptr<const SourceType>> layouts_;
    std::map<const void*, std::string> names_;
    std::map<std::string, Dwarf_Die> definitions_; ///< of the structs in the units that were looked at
};

} // namespace memsample
