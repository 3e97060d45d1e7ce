#include "names/dwarf_types.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr int deepest_type = 24;

bool is_record(Dwarf_Die& type) {
    const int tag = dwarf_tag(&type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_pointer(Dwarf_Die& type) {
    const int tag = dwarf_tag(&type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
           dwarf_hasattr(&type, DW_AT_data_location) != 0;
}

bool is_plain_array(Dwarf_Die& type) {
    return dwarf_tag(&type) == DW_TAG_array_type && !is_pointer(type);
}

std::optional<Dwarf_Die> referred_type(Dwarf_Die& die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr ? std::optional(type)
                                                                                                   : std::nullopt;
}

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

/// What is left of a type without its arrays, std::array among them. `alias` gets the last typedef's name.
std::optional<Dwarf_Die> strip_arrays(Dwarf_Die die, std::string_view& alias, bool& is_array) {
    for (int depth = 0; depth < deepest_type; ++depth) {
        auto type = referred_type(die);
        if (!type) {
            return std::nullopt;
        }
        die = *type;
        if (Dwarf_Attribute signature; dwarf_attr(&die, DW_AT_signature, &signature) != nullptr) {
            dwarf_formref_die(&signature, &die);
        }
        if (dwarf_tag(&die) == DW_TAG_typedef) {
            alias = text_attribute(die, DW_AT_name);
        } else if (is_plain_array(die)) {
            is_array = true;
        } else if (is_record(die) && text_attribute(die, DW_AT_name).starts_with("array<")) {
            Dwarf_Die record = die;
            for_each_part(record, [&](Dwarf_Die& member, std::uint64_t) { die = member; });
            if (die.addr == record.addr) {
                return die;
            }
        } else if (Dwarf_Die peeled; dwarf_peel_type(&die, &peeled) == 0 && peeled.addr == die.addr) {
            return die;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Dwarf_Die> plain_type_of(Dwarf_Die& die) {
    auto type = referred_type(die);
    return type && dwarf_peel_type(&*type, &*type) == 0 ? type : std::nullopt;
}

std::uint64_t size_of(Dwarf_Die& type) {
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

void TypeReader::index_scopes(Dwarf_Die& scope, const std::string& prefix, int depth) {
    for_each_child(scope, [&](Dwarf_Die& child) {
        const std::string_view own = text_attribute(child, DW_AT_name);
        if (depth >= deepest_type || (dwarf_tag(&child) != DW_TAG_namespace && !is_record(child))) {
            return;
        }
        // Inline namespaces are the library's business.
        const bool is_hidden = own.empty() || own == "__cxx11" || own == "__1";
        const std::string name = is_hidden ? prefix : prefix + std::string(own);
        if (is_record(child) && !own.empty()) {
            names_.try_emplace(child.addr, name);
            if (dwarf_hasattr(&child, DW_AT_declaration) == 0) {
                definitions_.try_emplace(name, child);
            }
        }
        index_scopes(child, is_hidden ? prefix : name + "::", depth + 1);
    });
}

const std::string& TypeReader::scoped_name(Dwarf_Die& type) {
    Dwarf_Die declared = type;
    if (Dwarf_Attribute specification; dwarf_attr(&type, DW_AT_specification, &specification) != nullptr) {
        dwarf_formref_die(&specification, &declared);
    }
    if (Dwarf_Die unit;
        dwarf_diecu(&declared, &unit, nullptr, nullptr) != nullptr && names_.try_emplace(unit.addr).second) {
        index_scopes(unit, "", 0);
    }
    return names_.try_emplace(declared.addr, text_attribute(type, DW_AT_name)).first->second;
}

std::shared_ptr<const SourceType> TypeReader::layout_of(Dwarf_Die& type, std::string_view alias, int depth) {
    constexpr std::size_t most_members = 4096;
    if (const auto known = layouts_.find(type.addr); known != layouts_.end() || depth > deepest_type) {
        return known != layouts_.end() ? known->second : nullptr;
    }
    auto layout = std::make_shared<SourceType>(
        SourceType{is_record(type) ? scoped_name(type) : std::string(text_attribute(type, DW_AT_name)), size_of(type)});
    if (const auto defined = definitions_.find(layout->name);
        layout->size == 0 && defined != definitions_.end() && defined->second.addr != type.addr) {
        return layout_of(defined->second, alias, depth + 1);
    }
    layout->name = !layout->name.empty() ? layout->name
                   : is_pointer(type)    ? "pointer"
                   : !alias.empty()      ? std::string(alias)
                                         : "(unnamed)";
    for_each_part(type, [&](Dwarf_Die& die, std::uint64_t offset) {
        SourceType::Member member{std::string(text_attribute(die, DW_AT_name)), offset};
        auto own_type = plain_type_of(die);
        std::string_view own_alias;
        auto element = strip_arrays(die, own_alias, member.is_array);
        member.size = own_type ? size_of(*own_type) : 0;
        member.type = element && is_record(*element) ? layout_of(*element, own_alias, depth + 1) : nullptr;
        if (const std::uint32_t bits = number_attribute(die, DW_AT_bit_size);
            dwarf_hasattr(&die, DW_AT_data_bit_offset) != 0) {
            member.size = (number_attribute(die, DW_AT_data_bit_offset) % 8 + bits + 7) / 8;
        } else if (own_type && member.size == 0 && !member.is_array) {
            // A Fortran descriptor, or a class that another unit defines. It reaches to the next member.
            member.size = member.type ? member.type->size : layout->size - std::min(offset, layout->size);
        }
        // The insides of a library's class say nothing to its user.
        if (member.type && !member.name.empty() && member.type->name.starts_with("std::") &&
            !member.type->name.starts_with("std::pair<")) {
            member.type = nullptr;
        }
        if (!layout->members.empty() && layout->members.back().offset < offset && !layout->members.back().type) {
            layout->members.back().size = std::min(layout->members.back().size, offset - layout->members.back().offset);
        }
        if (layout->members.size() < most_members) {
            layout->members.push_back(std::move(member));
        }
    });
    return layouts_[type.addr] = layout->size > 0 ? std::move(layout) : nullptr;
}

std::shared_ptr<const SourceType> TypeReader::elements_of(Dwarf_Die& die, int depth) {
    std::string_view alias;
    bool is_array = false;
    auto type = strip_arrays(die, alias, is_array);
    return type ? layout_of(*type, alias, depth) : nullptr;
}

std::optional<Dwarf_Die> TypeReader::pointer_within(Dwarf_Die& die, std::int64_t offset, int depth) {
    std::string_view alias;
    bool is_array = false;
    auto type = strip_arrays(die, alias, is_array);
    if (!type || depth > deepest_type) {
        return std::nullopt;
    }
    // A pointer may point at the first of several.
    if (const auto size =
            static_cast<std::int64_t>(is_pointer(*type) ? (is_pointer(die) || is_array ? 8 : 0) : size_of(*type));
        size > 0 && (is_array || is_pointer(die))) {
        offset = (offset % size + size) % size;
    }
    if (is_pointer(*type)) {
        return offset == 0 ? type : std::nullopt;
    }
    std::optional<Dwarf_Die> found;
    for_each_part(*type, [&](Dwarf_Die& member, std::uint64_t start) {
        auto own_type = plain_type_of(member);
        const std::uint64_t into = static_cast<std::uint64_t>(offset) - start;
        if (!found && own_type && into < std::max<std::uint64_t>(size_of(*own_type), 8)) {
            found = pointer_within(member, static_cast<std::int64_t>(into), depth + 1);
        }
    });
    return found;
}

} // namespace memsample
