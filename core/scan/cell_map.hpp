#pragma once

#include "model/records.hpp"
#include "support/flat_map.hpp"

#include <array>
#include <vector>

namespace memsample {

/// Values by a few ids, in the order in which they were first asked for. Accumulators keep their sums in these.
template <std::size_t Ids, class Value> class CellMap {
public:
    using Key = std::array<Id, Ids>;

    /// The place of a key's value, which starts blank.
    [[gnu::always_inline]] std::uint32_t index_of(const Key& key) {
        const Words words = packed(key);
        Recent& recent = recent_[WordsKey()(words) * golden_ratio >> recent_shift_];
        return WordsKey()(recent.key, words) ? recent.index : look_up(words);
    }
    [[gnu::always_inline]] Value& operator[](const Key& key) {
        const std::uint32_t index = index_of(key);
        return values_[index];
    }

    std::size_t size() const { return keys_.size(); }
    const Key& key_at(std::size_t index) const { return keys_[index]; }
    Value& at(std::size_t index) { return values_[index]; }
    const Value& at(std::size_t index) const { return values_[index]; }

    std::vector<Value> values() && { return std::move(values_); }

    /// Calls `visit(key, value)` for each.
    template <class Visit> void for_each(Visit visit) const {
        for (std::size_t index = 0; index < size(); ++index) {
            visit(keys_[index], values_[index]);
        }
    }

    void merge(const CellMap& other) {
        other.for_each([this](const Key& key, const Value& value) { (*this)[key] += value; });
    }

private:
    /// Two ids to a word halve the work of hashing and comparing.
    using Words = std::array<std::uint64_t, (Ids + 1) / 2>;

    /// No key has only ones, as no id is so high.
    struct Recent {
        Words key{UINT64_MAX};
        std::uint32_t index = 0;
    };

    [[gnu::always_inline]] static Words packed(const Key& key) {
        Words packed{};
#pragma GCC unroll 8
        for (std::size_t index = 0; index < Ids; ++index) {
            packed[index / 2] |= std::uint64_t{key[index]} << index % 2 * 32;
        }
        return packed;
    }

    [[gnu::noinline]] std::uint32_t look_up(Words words) {
        constexpr std::size_t most_recent = 8192;
        const auto [entry, is_new] = indices_.try_emplace(words, static_cast<std::uint32_t>(keys_.size()));
        if (is_new) {
            Key& key = keys_.emplace_back();
            for (std::size_t index = 0; index < Ids; ++index) {
                key[index] = static_cast<Id>(words[index / 2] >> index % 2 * 32);
            }
            values_.emplace_back();
        }
        if (recent_.size() < std::min(8 * keys_.size(), most_recent)) {
            recent_.assign(2 * recent_.size(), {});
            --recent_shift_;
        }
        recent_[WordsKey()(words) * golden_ratio >> recent_shift_] = {words, entry->second};
        return entry->second;
    }

    /// A few hundred keys make most of any trace. This finds those with one comparison, in half to two thirds of the
    /// flat map's time.
    std::vector<Recent> recent_ = std::vector<Recent>(2);
    unsigned recent_shift_ = 63;
    FlatMap<Words, std::uint32_t> indices_;
    std::vector<Key> keys_;
    std::vector<Value> values_;
};

} // namespace memsample
