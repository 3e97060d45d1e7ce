#pragma once

#include "profile/decoded_chunk.hpp"

#include <memory>
#include <mutex>

namespace memsample {

/// Lends out decoded chunks, and takes the large ones back. Faulting their megabytes in anew would take as long as
/// decoding does. Any thread may call it, and it must outlive what it lends.
class ChunkPool {
public:
    std::shared_ptr<DecodedChunk> lend_for(const ChunkEntry& chunk) {
        // A small chunk that took a large one's buffers would keep them from their use.
        if (chunk.rows < max_rows_of(chunk.kind) / 8) {
            return std::make_shared<DecodedChunk>();
        }
        Shelf& shelf = chunk.kind == ChunkKind::accesses ? of_traces_ : of_samples_;
        const auto take_back = [this, &shelf](DecodedChunk* returned) {
            const std::lock_guard lock(mutex_);
            shelf.free.push_back(returned);
        };
        std::unique_lock lock(mutex_);
        if (shelf.free.empty()) {
            // Taking one back must not fail, so there is room for all of them.
            shelf.free.reserve(shelf.all.size() + 1);
            shelf.free.push_back(shelf.all.emplace_back(std::make_unique<DecodedChunk>()).get());
        }
        DecodedChunk* const lent = shelf.free.back();
        shelf.free.pop_back();
        lock.unlock();
        return {lent, take_back};
    }

private:
    struct Shelf {
        std::vector<std::unique_ptr<DecodedChunk>> all;
        std::vector<DecodedChunk*> free;
    };

    std::mutex mutex_;
    Shelf of_samples_;
    Shelf of_traces_;
};

} // namespace memsample
