#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace memsample {

/// Finds items by address. `Item` has `address` and `size`. Add them all, then seal.
template <class Item> class ExtentIndex {
public:
    void add(Item item) { items_.push_back(std::move(item)); }

    /// Of the items that start at one address, the first that was added stays. `on_rival(kept, other)` sees the others.
    template <class OnRival> void seal(OnRival on_rival) {
        std::ranges::stable_sort(items_, {}, &Item::address);
        const auto same_start = [&](const Item& kept, const Item& other) {
            if (kept.address == other.address) {
                on_rival(kept, other);
            }
            return kept.address == other.address;
        };
        items_.erase(std::unique(items_.begin(), items_.end(), same_start), items_.end());
    }
    void seal() {
        seal([](const Item& /*kept*/, const Item& /*other*/) {});
    }

    const Item* find(std::uint64_t address) const {
        // A few steps back, for small items that lie within a larger one.
        constexpr int max_steps = 4;
        auto item = std::ranges::upper_bound(items_, address, {}, &Item::address);
        for (int step = 0; step < max_steps && item != items_.begin(); ++step) {
            if (--item; address - item->address < item->size) {
                return &*item;
            }
        }
        return nullptr;
    }

    /// The items from the one that covers `begin` to the last that starts before `end`.
    std::span<const Item> between(std::uint64_t begin, std::uint64_t end) const {
        const Item* const covering = find(begin);
        const auto first =
            std::ranges::lower_bound(items_, covering != nullptr ? covering->address : begin, {}, &Item::address);
        return {first, std::max(first, std::ranges::lower_bound(items_, end, {}, &Item::address))};
    }

private:
    std::vector<Item> items_;
};

} // namespace memsample
