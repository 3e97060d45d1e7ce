#include "convert/live_heap.hpp"

#include <utility>

namespace memsample {

void LiveHeap::inherit() {
    if (!parent) {
        return;
    }
    const std::shared_ptr<LiveHeap> origin = std::exchange(parent, nullptr);
    origin->inherit();
    for (const auto kind : {&LiveHeap::blocks, &LiveHeap::mappings}) {
        for (const auto& [address, block] : (*origin).*kind) {
            if (block.time <= forked_at) {
                (this->*kind)
                    .emplace_hint((this->*kind).end(), address,
                                  LiveBlock{block.allocation, block.time, 0, true, block.has_owner});
            }
        }
    }
    for (const auto& [address, range] : origin->names) {
        names.emplace(address, NamedRange{range.bytes, range.name});
    }
}

} // namespace memsample
