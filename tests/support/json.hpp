// JSON for tests, in which a value that isn't there can't pass for one that is.
//
// The library sorts null below every number, so that EXPECT_LT(null, 1) holds, and it makes up a null for a key or an
// index that is missing. Here the first fails the test, and the second throws.
#pragma once

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace memsample::test {

/// Makes Json a type of its own, so that the specialisations below leave the product's JSON alone.
template <class Value, class Enable> struct TestSerializer : nlohmann::adl_serializer<Value, Enable> {};

using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t, std::uint64_t, double,
                                  std::allocator, TestSerializer>;

} // namespace memsample::test

template <> inline auto memsample::test::Json::operator[](size_type idx) -> reference {
    return at(idx);
}

template <> inline auto memsample::test::Json::operator[](size_type idx) const -> const_reference {
    return at(idx);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the library declares it so.
template <> inline auto memsample::test::Json::operator[](typename object_t::key_type key) -> reference {
    return at(key);
}

template <>
inline auto memsample::test::Json::operator[](const typename object_t::key_type& key) const -> const_reference {
    return at(key);
}

// NOLINTNEXTLINE(bugprone-exception-escape): each value is read as the type that it has.
template <> inline std::partial_ordering memsample::test::Json::operator<=>(const_reference rhs) const noexcept {
    if (is_number() && rhs.is_number()) {
        return get<long double>() <=> rhs.get<long double>();
    }
    if (is_string() && rhs.is_string()) {
        return get_ref<const string_t&>() <=> rhs.get_ref<const string_t&>();
    }
    ADD_FAILURE() << "a JSON " << type_name() << " has no order with a " << rhs.type_name();
    return std::partial_ordering::unordered;
}

namespace memsample::test {

/// A table for a loop to check. An empty one fails the test, since the loop would then check nothing.
inline Json rows_of(const Json& view, const std::string& table = "rows") {
    EXPECT_TRUE(view[table].is_array() && !view[table].empty()) << "there are no " << table << " in " << view;
    return view[table];
}

} // namespace memsample::test
