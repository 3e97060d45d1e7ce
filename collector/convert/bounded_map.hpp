#pragma once

#include "support/hash.hpp"

#include <unordered_map>
#include <utility>

namespace memsample {

/// A cache that holds at most `capacity` entries, so that a recorder's memory doesn't grow with
/// the run. It keeps two generations; what was used in neither is forgotten.
template <std::size_t KeyWords, class Value> class BoundedMap {
public:
    using Key = std::array<std::uint64_t, KeyWords>;

    explicit BoundedMap(std::size_t capacity) : generation_size_(capacity / 2) {}

    /// The value for `key`, from `make` if there is none. It lasts until the next call.
    template <class Make> Value& get(const Key& key, Make make) {
        if (const auto found = young_.find(key); found != young_.end()) {
            return found->second;
        }
        auto survivor = old_.extract(key);
        if (young_.size() >= generation_size_) {
            old_ = std::exchange(young_, {});
        }
        return survivor ? young_.insert(std::move(survivor)).position->second
                        : young_.emplace(key, make()).first->second;
    }

private:
    std::size_t generation_size_;
    std::unordered_map<Key, Value, WordsHash> young_;
    std::unordered_map<Key, Value, WordsHash> old_;
};

} // namespace memsample
