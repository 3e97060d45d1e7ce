#include "names/type_spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace memsample {
namespace {

constexpr int longest_spelling = 16;

/// GCC puts the words of an integer's type in an order of its own.
std::string usual_spelling(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> spellings{
        {{"long int", "long"},
         {"long unsigned int", "unsigned long"},
         {"long long int", "long long"},
         {"long long unsigned int", "unsigned long long"},
         {"short int", "short"},
         {"short unsigned int", "unsigned short"}}};
    const auto* const found = std::ranges::find(spellings, name, &decltype(spellings)::value_type::first);
    return std::string(found != spellings.end() ? found->second : name);
}

/// 0 for a dimension that is not fixed.
std::vector<std::uint64_t> dimensions_of(Dwarf_Die& array) {
    std::vector<std::uint64_t> dimensions;
    for_each_child(array, [&](Dwarf_Die& range) {
        Dwarf_Attribute attribute;
        Dwarf_Word bound = 0;
        if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &bound) == 0) {
            dimensions.push_back(bound + 1);
        } else {
            dimensions.push_back(number_attribute(range, DW_AT_count));
        }
    });
    return dimensions;
}

std::string dimensions_text(std::span<const std::uint64_t> dimensions) {
    std::string text;
    for (const std::uint64_t dimension : dimensions) {
        text += dimension != 0 ? fmt::format("[{}]", dimension) : "[]";
    }
    return text;
}

bool is_in_fortran(Dwarf_Die& die) {
    Dwarf_Die unit;
    return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr && is_fortran(unit);
}

} // namespace

bool is_reserved_name(std::string_view name) {
    return name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

std::string spelling_of(TypeReader& types, Dwarf_Die type, bool keeps_typedefs) {
    std::string suffix;
    std::string_view alias;
    for (int step = 0; step < longest_spelling; ++step) {
        const int tag = dwarf_tag(&type);
        const std::string_view name = text_attribute(type, DW_AT_name);
        if (tag == DW_TAG_typedef && keeps_typedefs && !is_reserved_name(name)) {
            return std::string(name) + suffix;
        }
        if (tag == DW_TAG_typedef) {
            alias = name;
        } else if (is_record(type) || tag == DW_TAG_enumeration_type) {
            const std::string own = name.empty() ? std::string(alias) : types.scoped_name(type);
            return own.empty() ? "" : own + suffix;
        } else if (!name.empty()) {
            return usual_spelling(name) + suffix;
        } else if (tag == DW_TAG_pointer_type) {
            suffix.insert(0, "*");
        } else if (tag == DW_TAG_array_type) {
            suffix += dimensions_text(dimensions_of(type));
        } else if (tag == DW_TAG_subroutine_type) {
            return "";
        }
        const auto inner = referred_type(type);
        if (!inner) {
            return "void" + suffix;
        }
        type = *inner;
    }
    return "";
}

SourceElement element_of(TypeReader& types, Dwarf_Die die, bool keeps_typedefs) {
    auto type = plain_type_of(die);
    std::vector<std::uint64_t> dimensions;
    if (type && dwarf_tag(&*type) == DW_TAG_array_type && dwarf_hasattr(&*type, DW_AT_data_location) == 0) {
        // What is left of the dimensions stays with the element, if all of it is fixed.
        dimensions = is_in_fortran(*type) ? dimensions : dimensions_of(*type);
        if (!dimensions.empty() && (dwarf_tag(&die) == DW_TAG_variable || dimensions.front() == 0)) {
            dimensions.erase(dimensions.begin());
        }
        dimensions.resize(std::ranges::count(dimensions, 0) == 0 ? dimensions.size() : 0);
        die = *type;
        type = plain_type_of(die);
    }
    // A Fortran descriptor is no array of anything.
    if (!type || dwarf_hasattr(&*type, DW_AT_data_location) != 0) {
        return {};
    }
    SourceElement element{spelling_of(types, *referred_type(die), keeps_typedefs), size_of(*type),
                          types.elements_of(die)};
    if (element.name.empty()) {
        return {};
    }
    // The unit may only declare a class that another one defines.
    element.size = element.size == 0 && element.layout && is_record(*type) ? element.layout->size : element.size;
    element.name += dimensions_text(dimensions);
    for (const std::uint64_t dimension : dimensions) {
        element.size *= dimension;
    }
    if (element.layout && (element.layout->members.empty() || element.layout->size != element.size)) {
        element.layout = nullptr;
    }
    return element;
}

} // namespace memsample
