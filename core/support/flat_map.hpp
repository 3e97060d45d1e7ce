#pragma once

#include "support/hash.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <type_traits>

namespace memsample {

/// A hash table for the loops over rows. Its keys are integers, or arrays of them. Values move as it grows.
template <class Key, class Value>
using FlatMap =
    boost::unordered_flat_map<Key, Value, std::conditional_t<std::is_integral_v<Key>, boost::hash<Key>, WordsHash>>;

} // namespace memsample
