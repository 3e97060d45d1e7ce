#pragma once

// The addresses of the tracked blocks, each with a rough weight. Every `free` asks it, so it takes no lock, and
// blocks that lie together share cache lines. Nodes are never unlinked, only emptied, so a fork or a signal may come at
// any point.

#include <array>
#include <atomic>
#include <cstdint>

namespace memsample::agent {

class BlockSet {
public:
    /// False if there is no room.
    bool add(std::uint64_t address, std::uint64_t weight);
    /// False if it is surely absent.
    bool may_hold(std::uint64_t address) const {
        const Node& first = buckets_[bucket_of(address)];
        return (first.entry.load(std::memory_order_relaxed) & address_mask) == address ||
               first.next.load(std::memory_order_relaxed) != nullptr;
    }
    bool holds(std::uint64_t address) const;
    /// Returns its weight; 0 if it is absent.
    std::uint64_t take(std::uint64_t address);
    std::uint64_t total_weight() const { return total_weight_.load(std::memory_order_relaxed); }

private:
    static constexpr unsigned address_bits = 48;
    static constexpr std::uint64_t address_mask = (std::uint64_t{1} << address_bits) - 1;
    static constexpr std::size_t bucket_count = 1 << 15;

    struct Node {
        std::atomic<std::uint64_t> entry; ///< the weight's exponent and mantissa above the address; 0 if empty
        std::atomic<Node*> next;
    };

    static std::size_t bucket_of(std::uint64_t address) {
        return (address >> 8 ^ address >> 12 ^ address >> 23 ^ address >> 34) % bucket_count;
    }
    Node* new_node();

    std::array<Node, bucket_count> buckets_{};
    std::array<Node, bucket_count> first_nodes_{}; ///< which need no system call
    alignas(64) std::atomic<std::uint64_t> total_weight_{};
    std::atomic<std::size_t> first_nodes_used_{};
    std::atomic<Node*> spare_{}; ///< the next unused node of a page; at a page's start, there is none
};

} // namespace memsample::agent
