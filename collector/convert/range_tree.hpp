#pragma once

#include "names/code_search.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace memsample {

/// What `item` says of the addresses that it shares with `range`. An item with more to adjust overloads this.
template <class Item> Item part_of(Item item, Extent range) {
    item.start = std::max(item.start, range.begin);
    item.end = std::min(item.end, range.end);
    return item;
}

/// Items that each hold the addresses from their `start` to their `end`, and don't overlap.
///
/// A copy takes constant time, which is what makes a fork cheap. It is an AVL tree whose copies share their nodes. A
/// change first copies the shared nodes on its path, so it costs the logarithm of the size, like a search.
/// A pointer to an item lasts until that item is erased, or the tree is copied.
template <class Item> class RangeTree {
public:
    /// The first one that ends after `address`; null if there is none.
    const Item* from(std::uint64_t address) const {
        const Item* found = nullptr;
        for (const Node* node = root_.get(); node != nullptr;) {
            const bool ends_after = node->item.end > address;
            found = ends_after ? &node->item : found;
            node = node->children[ends_after ? lower : upper].get();
        }
        return found;
    }

    /// The last one that starts below `address`; null if there is none.
    const Item* before(std::uint64_t address) const {
        const Item* found = nullptr;
        for (const Node* node = root_.get(); node != nullptr;) {
            const bool starts_below = node->item.start < address;
            found = starts_below ? &node->item : found;
            node = node->children[starts_below ? upper : lower].get();
        }
        return found;
    }

    /// The first one that overlaps `range`; null if there is none.
    const Item* first_in(Extent range) const {
        const Item* const item = range.begin < range.end ? from(range.begin) : nullptr;
        return item != nullptr && item->start < range.end ? item : nullptr;
    }

    /// Null if none holds `address`.
    const Item* at(std::uint64_t address) const { return first_in({address, address + 1}); }

    /// Likewise, and narrows `valid` to the addresses that have the same answer.
    const Item* at(std::uint64_t address, Extent& valid) const {
        const Item* const next = from(address);
        if (next != nullptr && next->start <= address) {
            valid = {std::max(valid.begin, next->start), std::min(valid.end, next->end)};
            return next;
        }
        const Item* const previous = before(address);
        valid.begin = previous != nullptr ? std::max(valid.begin, previous->end) : valid.begin;
        valid.end = next != nullptr ? std::min(valid.end, next->start) : valid.end;
        return nullptr;
    }

    /// As `at`, but no copy of the tree sees a change to the result. Its bounds must not come to overlap another's.
    Item* edit(std::uint64_t address) {
        for (Link* link = &root_; *link;) {
            Node& node = unshare(*link);
            if (address >= node.item.start && address < node.item.end) {
                return &node.item;
            }
            link = &node.children[side_of(node, address)];
        }
        return nullptr;
    }

    /// It must not be empty, and its addresses must be free.
    void insert(Item item) { insert_under(root_, std::make_shared<Node>(Node{.item = std::move(item)})); }

    /// One must start there.
    void erase(std::uint64_t start) { erase_under(root_, start); }

    /// Takes `range` out of one of the tree's items, and returns that part of it.
    Item cut(const Item& item, Extent range) {
        Item whole = item;
        erase(whole.start);
        for (const Extent rest : {Extent{whole.start, range.begin}, Extent{range.end, whole.end}}) {
            if (rest.begin < rest.end) {
                insert(part_of(whole, rest));
            }
        }
        return part_of(std::move(whole), range);
    }

    /// Takes `range` out of all.
    void clear(Extent range) {
        while (const Item* const item = first_in(range)) {
            cut(*item, range);
        }
    }

    /// Calls `visit` with a copy of each one that overlaps `range`, in order. It may erase or cut that one.
    template <class Visit> void for_each_in(Extent range, Visit visit) const {
        while (const Item* const next = first_in(range)) {
            const Item item = *next;
            range.begin = item.end;
            visit(item);
        }
    }

private:
    static constexpr std::size_t lower = 0;
    static constexpr std::size_t upper = 1;

    struct Node;
    using Link = std::shared_ptr<Node>;
    struct Node {
        std::array<Link, 2> children;
        std::array<int, 2> heights{}; ///< of the children, so that balancing reads no node beside its path
        Item item;
    };

    static std::size_t side_of(const Node& node, std::uint64_t address) {
        return address < node.item.start ? lower : upper;
    }

    static int height_of(const Link& link) {
        return link ? 1 + std::max(link->heights[lower], link->heights[upper]) : 0;
    }

    /// The nodes above it must be unshared already.
    static Node& unshare(Link& link) {
        if (link.use_count() > 1) {
            link = std::make_shared<Node>(*link);
        }
        return *link;
    }

    /// Puts the child on `side` in its parent's place.
    static void rotate(Link& link, std::size_t side) {
        Node& parent = unshare(link);
        Link lifted = std::move(parent.children[side]);
        Node& child = unshare(lifted);
        parent.children[side] = std::move(child.children[1 - side]);
        parent.heights[side] = child.heights[1 - side];
        child.heights[1 - side] = height_of(link);
        child.children[1 - side] = std::move(link);
        link = std::move(lifted);
    }

    /// After a change to the child on `changed`.
    static void balance(Link& link, std::size_t changed) {
        Node& node = *link;
        node.heights[changed] = height_of(node.children[changed]);
        const std::size_t tall = node.heights[lower] > node.heights[upper] ? lower : upper;
        if (node.heights[tall] - node.heights[1 - tall] < 2) {
            return;
        }
        if (Link& child = node.children[tall]; child->heights[1 - tall] > child->heights[tall]) {
            rotate(child, 1 - tall);
        }
        rotate(link, tall);
    }

    static void insert_under(Link& link, Link&& added) {
        if (!link) {
            link = std::move(added);
            return;
        }
        const std::size_t side = side_of(unshare(link), added->item.start);
        insert_under(link->children[side], std::move(added));
        balance(link, side);
    }

    static Link detach_lowest(Link& link) {
        if (Node& node = unshare(link); !node.children[lower]) {
            Link rest = std::move(node.children[upper]);
            std::swap(link, rest);
            return rest;
        }
        Link lowest = detach_lowest(link->children[lower]);
        balance(link, lower);
        return lowest;
    }

    static void erase_under(Link& link, std::uint64_t start) {
        Node& node = unshare(link);
        if (node.item.start != start) {
            const std::size_t side = side_of(node, start);
            erase_under(node.children[side], start);
            balance(link, side);
        } else if (!node.children[upper]) {
            link = Link(node.children[lower]);
        } else {
            Link successor = detach_lowest(node.children[upper]);
            successor->children = std::move(node.children);
            successor->heights = node.heights;
            link = std::move(successor);
            balance(link, upper);
        }
    }

    Link root_;
};

} // namespace memsample
