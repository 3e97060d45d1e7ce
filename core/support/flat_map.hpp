#pragma once

#include "support/hash.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <type_traits>

namespace memsample {

/// Hashes and compares arrays of integers, more quickly than the usual way does.
struct WordsKey {
    /// Boost mixes the result.
    template <class Words> std::size_t operator()(const Words& words) const {
        std::uint64_t hash = 0;
        for (const std::uint64_t word : words) {
            hash = hash * golden_ratio + word;
        }
        return hash;
    }

    /// Comparing the arrays would call memcmp.
    template <class Words> bool operator()(const Words& one, const Words& other) const {
        std::uint64_t difference = 0;
        for (std::size_t index = 0; index < one.size(); ++index) {
            difference |= one[index] ^ other[index];
        }
        return difference == 0;
    }
};

/// A hash table for the loops over rows. Its keys are integers, or arrays of them. Values move as it grows.
template <class Key, class Value>
using FlatMap = std::conditional_t<std::is_integral_v<Key>, boost::unordered_flat_map<Key, Value>,
                                   boost::unordered_flat_map<Key, Value, WordsKey, WordsKey>>;

} // namespace memsample
