#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace memsample {

/// Finds all items that cover an address, where many may. `Item` has `address` and `size`. Add them all, then seal.
///
/// Sorted by address, they form a search tree whose root is the middle one. Each knows how far its subtree reaches.
template <class Item> class OverlapIndex {
public:
    void add(Item item) { items_.push_back(std::move(item)); }

    void seal() {
        for (std::size_t index = 0; index < items_.size(); ++index) {
            nodes_.push_back({index, 0});
        }
        std::ranges::sort(nodes_, {}, [this](const Node& node) { return items_[node.item].address; });
        find_reach(0, nodes_.size());
    }

    /// In the order in which they were added.
    const std::vector<Item>& all() const { return items_; }

    /// Likewise.
    std::vector<const Item*> covering(std::uint64_t address) const {
        std::vector<const Item*> found;
        collect(0, nodes_.size(), address, found);
        std::ranges::sort(found);
        return found;
    }

private:
    struct Node {
        std::size_t item = 0;
        std::uint64_t reach = 0;
    };

    std::uint64_t find_reach(std::size_t first, std::size_t end) {
        if (first == end) {
            return 0;
        }
        const std::size_t middle = first + (end - first) / 2;
        const Item& item = items_[nodes_[middle].item];
        return nodes_[middle].reach =
                   std::max({item.address + item.size, find_reach(first, middle), find_reach(middle + 1, end)});
    }

    void collect(std::size_t first, std::size_t end, std::uint64_t address, std::vector<const Item*>& found) const {
        const std::size_t middle = first + (end - first) / 2;
        if (first == end || nodes_[middle].reach <= address) {
            return;
        }
        collect(first, middle, address, found);
        if (const Item& item = items_[nodes_[middle].item]; item.address <= address) {
            if (address - item.address < item.size) {
                found.push_back(&item);
            }
            collect(middle + 1, end, address, found);
        }
    }

    std::vector<Item> items_;
    std::vector<Node> nodes_;
};

} // namespace memsample
