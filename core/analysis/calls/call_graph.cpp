#include "analysis/calls/call_graph.hpp"

#include "support/hash.hpp"

#include <algorithm>

namespace memsample {
namespace {

std::uint64_t hash_of(const CallGraph::Item& item) {
    return scramble(item.before * 0x9e3779b97f4a7c15 + (std::uint64_t{item.node} << 32 | item.repeats));
}

} // namespace

std::uint32_t CallGraph::intern(std::uint32_t function, std::span<const Item> items, std::uint64_t after) {
    std::uint64_t wide_hash = scramble(after << 24 ^ function);
    for (const Item& item : items) {
        wide_hash = wide_hash * 0x2545f4914f6cdd1d + hash_of(item);
    }
    const auto node = static_cast<std::uint32_t>(nodes_.size());
    for (auto hash = static_cast<std::uint32_t>(wide_hash >> 32);; ++hash) {
        const auto [entry, is_new] = nodes_by_hash_.try_emplace(hash, node);
        if (is_new) {
            break;
        }
        const std::uint32_t known = entry->second;
        if (nodes_[known].function == function && nodes_[known].after == after &&
            std::ranges::equal(this->items(known), items)) {
            return known;
        }
    }
    if (items_.size() + items.size() > INT32_MAX) {
        throw Error("the call tree has more than {} different parts; try --tolerance", INT32_MAX);
    }
    account_.charge(2 * (sizeof(Node) + items.size_bytes() + sizeof(decltype(nodes_by_hash_)::value_type)));
    std::uint64_t accesses = after;
    for (const Item& item : items) {
        accesses += (item.before + nodes_[item.node].accesses) * item.repeats;
    }
    nodes_.push_back({accesses, after, function, static_cast<std::uint32_t>(items_.size())});
    items_.insert(items_.end(), items.begin(), items.end());
    return node;
}

void CallGraph::seal() {
    nodes_by_hash_ = {};
    nodes_by_hash_.rehash(0);
    nodes_.shrink_to_fit();
    items_.shrink_to_fit();
}

void ItemList::add(CallGraph& graph, CallGraph::Item item, std::size_t level) {
    constexpr std::size_t usual_length = 6;
    constexpr std::size_t longest = 32;
    levels_.resize(std::max(levels_.size(), level + 1));
    if (std::vector<CallGraph::Item>& items = levels_[level]; !items.empty()) {
        CallGraph::Item& last = items.back();
        if (last.before == item.before && last.node == item.node && last.repeats < UINT32_MAX) {
            ++last.repeats;
            return;
        }
        if (items.size() == longest || (items.size() > 1 && hash_of(last) % usual_length == 0)) {
            const std::uint32_t node = graph.intern(CallGraph::no_function, items, 0);
            items.clear();
            add(graph, {0, node, 1}, level + 1);
        }
    }
    levels_[level].push_back(item);
}

std::span<const CallGraph::Item> ItemList::take() {
    taken_.clear();
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
        taken_.insert(taken_.end(), level->begin(), level->end());
        level->clear();
    }
    return taken_;
}

} // namespace memsample
