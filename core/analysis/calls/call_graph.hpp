#pragma once

#include "support/flat_map.hpp"
#include "support/memory_budget.hpp"

#include <span>
#include <vector>

namespace memsample {

/// Subtrees of calls, each stored once. A node always has a higher id than those within it.
class CallGraph {
public:
    /// Stands for a run of siblings, so that long lists are shared too.
    static constexpr std::uint32_t no_function = UINT32_MAX;

    /// The caller's own accesses, then a node; all that so many times.
    struct Item {
        std::uint64_t before = 0;
        std::uint32_t node = 0;
        std::uint32_t repeats = 0;

        bool operator==(const Item&) const = default;
    };
    struct Node {
        std::uint64_t accesses = 0; ///< with all within it
        std::uint64_t after = 0;    ///< its own, behind the last item
        std::uint32_t function = no_function;
        std::uint32_t first_item = 0;
    };

    explicit CallGraph(MemoryBudget& budget) : account_(&budget) {}

    std::uint32_t intern(std::uint32_t function, std::span<const Item> items, std::uint64_t after);
    /// Ends the adding, and frees what only that needs.
    void seal();

    std::size_t size() const { return nodes_.size(); }
    const Node& operator[](std::uint32_t node) const { return nodes_[node]; }
    std::span<const Item> items(std::uint32_t node) const {
        return {items_.data() + nodes_[node].first_item,
                items_.data() + (node + 1 < nodes_.size() ? nodes_[node + 1].first_item : items_.size())};
    }
    std::uint64_t bytes() const { return sizeof(Node) * nodes_.size() + sizeof(Item) * items_.size(); }

private:
    MemoryBudget::Account account_;
    std::vector<Node> nodes_;
    std::vector<Item> items_;
    /// A node whose hash is taken has the next free one.
    FlatMap<std::uint32_t, std::uint32_t> nodes_by_hash_;
};

/// The items of one call, as they come. It folds repeats, and stretches of items into nodes. The stretches end
/// where their contents say, so equal runs of calls make equal nodes wherever they stand.
class ItemList {
public:
    void add(CallGraph& graph, CallGraph::Item item, std::size_t level = 0);
    /// Empties the list. The result lasts until the next call.
    std::span<const CallGraph::Item> take();

private:
    std::vector<std::vector<CallGraph::Item>> levels_{1}; ///< a higher one holds earlier calls
    std::vector<CallGraph::Item> taken_;
};

} // namespace memsample
