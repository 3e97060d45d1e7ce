#include "names/dwarf_types.hpp"

#include "profile/type_layout.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace memsample {
namespace {

constexpr int deepest_type = 24;

bool is_plain_array(Dwarf_Die& type) {
    return dwarf_tag(&type) == DW_TAG_array_type && !is_pointer(type);
}

/// Whether it stands for a pointer among the results of `pointer_within`.
bool points(Dwarf_Die& die) {
    return is_pointer(die) || dwarf_tag(&die) == DW_TAG_template_type_parameter;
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

/// Members that don't overlap, each named by the `fields` that cover it.
std::vector<SourceType::Member> overlay(const std::vector<SourceType::Member>& fields) {
    constexpr std::size_t most_named = 3;
    std::set<std::uint64_t> bounds;
    for (const SourceType::Member& field : fields) {
        bounds.insert({field.offset, field.offset + field.size});
    }
    std::vector<SourceType::Member> members;
    for (auto start = bounds.begin(); start != bounds.end() && std::next(start) != bounds.end(); ++start) {
        std::vector<std::string> names;
        for (const SourceType::Member& field : fields) {
            if (*start - field.offset < field.size && names.size() <= most_named) {
                names.push_back(names.size() < most_named ? field.name : "others");
            }
        }
        if (!names.empty()) {
            members.push_back({join(names, " or "), *start, *std::next(start) - *start});
        }
    }
    return members;
}

} // namespace

std::string_view member_name(Dwarf_Die& member) {
    const std::string_view name = text_attribute(member, DW_AT_name);
    const bool is_numbered = name.starts_with("__") && name.find_first_not_of("0123456789", 2) == std::string::npos;
    return is_numbered ? name.substr(2) : name;
}

bool is_record(Dwarf_Die& type) {
    const int tag = dwarf_tag(&type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_pointer(Dwarf_Die& type) {
    const int tag = dwarf_tag(&type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
           dwarf_hasattr(&type, DW_AT_data_location) != 0;
}

std::optional<Dwarf_Die> referred_type(Dwarf_Die& die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr ? std::optional(type)
                                                                                                   : std::nullopt;
}

std::optional<Dwarf_Die> plain_type_of(Dwarf_Die& die) {
    auto type = referred_type(die);
    if (!type || dwarf_peel_type(&*type, &*type) != 0) {
        return std::nullopt;
    }
    if (Dwarf_Attribute signature; dwarf_attr(&*type, DW_AT_signature, &signature) != nullptr) {
        dwarf_formref_die(&signature, &*type);
    }
    return type;
}

std::optional<Dwarf_Die> first_type_parameter(Dwarf_Die& type) {
    std::optional<Dwarf_Die> first;
    for_each_child(type, [&](Dwarf_Die& child) {
        if (!first && dwarf_tag(&child) == DW_TAG_template_type_parameter) {
            first = child;
        }
    });
    return first;
}

std::uint64_t size_of(Dwarf_Die& type) {
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

void TypeReader::index_scopes(Dwarf_Die& scope, const std::string& prefix, int depth) {
    for_each_child(scope, [&](Dwarf_Die& child) {
        const std::string_view own = text_attribute(child, DW_AT_name);
        if (dwarf_tag(&child) == DW_TAG_enumeration_type && !own.empty()) {
            names_.try_emplace(child.addr, prefix + std::string(own));
        }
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

SourceType::Member TypeReader::read_member(Dwarf_Die& die, std::uint64_t offset, std::uint64_t owner_size, int depth) {
    SourceType::Member member{std::string(member_name(die)), offset};
    auto type = plain_type_of(die);
    std::string_view alias;
    auto element = strip_arrays(die, alias, member.is_array);
    member.size = type ? size_of(*type) : 0;
    member.type = element && is_record(*element) ? layout_of(*element, alias, depth + 1) : nullptr;
    if (const std::uint32_t bits = number_attribute(die, DW_AT_bit_size);
        dwarf_hasattr(&die, DW_AT_data_bit_offset) != 0) {
        member.size = (number_attribute(die, DW_AT_data_bit_offset) % 8 + bits + 7) / 8;
    } else if (type && member.size == 0 && !member.is_array && dwarf_hasattr(&*type, DW_AT_byte_size) == 0) {
        // A Fortran descriptor, or a class that another unit defines. It reaches to the next member.
        member.size = member.type ? member.type->size : owner_size - std::min(offset, owner_size);
    }
    // The insides of a library's class, or of a slice, say nothing to its user.
    if (member.type && !member.name.empty() && !member.type->name.starts_with("std::pair<") &&
        (is_library_type(member.type->name) || member.type->name.starts_with('&'))) {
        member.type = nullptr;
    }
    return member;
}

/// Nothing shows which variant a value has, so each stretch of an enum is named by all the fields that may lie there.
void TypeReader::add_variants(Dwarf_Die& variants, SourceType& layout) {
    constexpr std::size_t most_fields = 256;
    std::vector<SourceType::Member> fields;
    const auto add_field = [&](std::string name, Dwarf_Die& die, std::uint64_t offset) {
        if (auto type = plain_type_of(die); type && size_of(*type) > 0 && fields.size() < most_fields) {
            fields.push_back({std::move(name), offset, size_of(*type)});
        }
    };
    for_each_part(variants, [&](Dwarf_Die& tag, std::uint64_t offset) { add_field("(tag)", tag, offset); });
    for_each_child(variants, [&](Dwarf_Die& variant) {
        for_each_part(variant, [&](Dwarf_Die& payload, std::uint64_t start) {
            if (auto type = plain_type_of(payload)) {
                for_each_part(*type, [&](Dwarf_Die& die, std::uint64_t offset) {
                    add_field(fmt::format("{}.{}", member_name(payload), member_name(die)), die, start + offset);
                });
            }
        });
    });
    std::ranges::move(overlay(fields), std::back_inserter(layout.members));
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
    std::vector<SourceType::Member>& members = layout->members;
    for_each_part(type, [&](Dwarf_Die& die, std::uint64_t offset) {
        if (members.size() < most_members) {
            members.push_back(read_member(die, offset, layout->size, depth));
        }
    });
    // Rust lists members as they were declared, and lays them out in another order.
    std::ranges::stable_sort(members, {}, &SourceType::Member::offset);
    for (std::size_t next = 1; next < members.size(); ++next) {
        if (SourceType::Member& member = members[next - 1]; member.offset < members[next].offset && !member.type) {
            member.size = std::min(member.size, members[next].offset - member.offset);
        }
    }
    for_each_child(type, [&](Dwarf_Die& child) {
        if (dwarf_tag(&child) == DW_TAG_variant_part) {
            add_variants(child, *layout);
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
            static_cast<std::int64_t>(is_pointer(*type) ? (points(die) || is_array ? 8 : 0) : size_of(*type));
        size > 0 && (is_array || points(die))) {
        offset = (offset % size + size) % size;
    }
    if (is_pointer(*type)) {
        return offset == 0 ? type : std::nullopt;
    }
    const auto pointer = pointer_among_members(*type, offset, depth);
    // The pointer in Rust's RawVec is to bytes, and only the parameter tells the elements.
    return pointer && text_attribute(*type, DW_AT_name).starts_with("RawVec<") ? first_type_parameter(*type) : pointer;
}

std::optional<Dwarf_Die> TypeReader::pointer_among_members(Dwarf_Die& record, std::int64_t offset, int depth) {
    std::optional<Dwarf_Die> found;
    for_each_part(record, [&](Dwarf_Die& member, std::uint64_t start) {
        auto own_type = plain_type_of(member);
        const std::uint64_t into = static_cast<std::uint64_t>(offset) - start;
        if (!found && own_type && into < std::max<std::uint64_t>(size_of(*own_type), 8)) {
            found = pointer_within(member, static_cast<std::int64_t>(into), depth + 1);
        }
    });
    return found;
}

} // namespace memsample
