#pragma once

#include "support/error.hpp"
#include "support/text.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace memsample {

/// Specialised beside each enum, with `names` in the order of its values.
template <class Enum> struct EnumNames;

/// A value that a later release wrote is "unknown".
template <class Enum> std::string name_of(Enum value) {
    const auto index = static_cast<std::size_t>(value);
    return index < EnumNames<Enum>::names.size() ? EnumNames<Enum>::names.at(index) : "unknown";
}

template <class Enum> Enum parse_enum(std::string_view text) {
    const auto& names = EnumNames<Enum>::names;
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (lower_case(names.at(index)) == lower_case(trim(text))) {
            return static_cast<Enum>(index);
        }
    }
    throw Error("'{}' is not one of: {}", text, join({names.begin(), names.end()}, ", "));
}

} // namespace memsample
