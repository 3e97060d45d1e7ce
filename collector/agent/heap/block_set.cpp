#include "heap/block_set.hpp"

#include "base/pages.hpp"
#include "protocol/system.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace memsample::agent {
namespace {

constexpr unsigned mantissa_bits = 10;

std::uint64_t pack_weight(std::uint64_t weight) {
    const std::uint64_t exponent = std::bit_width(weight >> mantissa_bits);
    return exponent << mantissa_bits | std::max<std::uint64_t>(weight >> exponent, 1);
}

std::uint64_t unpack_weight(std::uint64_t packed) {
    return packed % (1 << mantissa_bits) << (packed >> mantissa_bits);
}

} // namespace

BlockSet::Node* BlockSet::new_node() {
    if (first_nodes_used_ < first_nodes_.size()) {
        if (const std::size_t index = first_nodes_used_++; index < first_nodes_.size()) {
            return &first_nodes_[index];
        }
    }
    for (Node* node = spare_; word_of(node) % own_page_bytes() != 0;) {
        if (spare_.compare_exchange_weak(node, node + 1)) {
            return node;
        }
    }
    // The heap has gigabytes by now, and this is the very call by which its allocator gets them.
    const long address =
        system_call(SYS_mmap, nullptr, own_page_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Node* const page = address >= 0 ? std::bit_cast<Node*>(address) : nullptr;
    spare_ = page != nullptr ? page + 1 : nullptr;
    return page;
}

bool BlockSet::add(std::uint64_t address, std::uint64_t weight) {
    if (address > address_mask) {
        return false;
    }
    // A block may have been freed where no hook saw it.
    take(address);
    const std::uint64_t entry = pack_weight(weight) << address_bits | address;
    Node& first = buckets_[bucket_of(address)];
    Node* node = &first;
    for (std::uint64_t empty = 0;
         node != nullptr && (node->entry != 0 || !node->entry.compare_exchange_strong(empty, entry)); empty = 0) {
        node = node->next;
    }
    if (node == nullptr) {
        if ((node = new_node()) == nullptr) {
            return false;
        }
        node->entry = entry;
        Node* second = first.next;
        do {
            node->next = second;
        } while (!first.next.compare_exchange_weak(second, node));
    }
    total_weight_ += unpack_weight(entry >> address_bits);
    return true;
}

bool BlockSet::holds(std::uint64_t address) const {
    const Node* node = &buckets_[bucket_of(address)];
    while (node != nullptr && (node->entry & address_mask) != address) {
        node = node->next;
    }
    return node != nullptr;
}

std::uint64_t BlockSet::take(std::uint64_t address) {
    for (Node* node = &buckets_[bucket_of(address)]; node != nullptr; node = node->next) {
        if (const std::uint64_t entry = node->entry; (entry & address_mask) == address) {
            node->entry = 0;
            total_weight_ -= unpack_weight(entry >> address_bits);
            return unpack_weight(entry >> address_bits);
        }
    }
    return 0;
}

} // namespace memsample::agent
