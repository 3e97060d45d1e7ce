#pragma once

#include "codec/chunk_encoder.hpp"
#include "codec/trace_blocks.hpp"

#include <algorithm>
#include <memory>

namespace memsample {

/// Encodes a chunk by its blocks: the passes through them, much as the agent recorded those. It only collects them;
/// `finish` does the work, and may run on another thread.
class BlockEncoder : public ChunkEncoder {
public:
    struct FreePasses {
        std::uint16_t* exits;
        std::uint64_t* values;
    };

    using ChunkEncoder::ChunkEncoder;

    /// A chunk that isn't full also has room for so many more exits, and for their blocks' accesses.
    bool is_full() const {
        return ChunkEncoder::is_full() ||
               std::max({code_.exits.size(), accesses_, code_.registers.size()}) + room > max_chunk_items;
    }
    std::size_t bytes_held() const {
        return sizeof(std::uint16_t) * exits_.size + sizeof(std::uint64_t) * values_.size + bytes_of_marks();
    }
    const TraceBlocks& code() const { return code_; }

    /// A block whose values come from these registers. It has no accesses yet.
    std::uint32_t add_block(ByteSpan registers);
    void add_access(std::uint32_t block, const BlockAccess& access);
    /// The way out of a block after so many of its accesses. It must have them already.
    std::uint16_t add_exit(std::uint32_t block, std::uint8_t accesses);

    /// Room for passes with so many rows in all, which the caller fills in place and then adds.
    FreePasses free_passes(std::size_t rows) { return {exits_.make_room(rows), values_.make_room(2 * rows)}; }
    /// `end` is where the filled part ends.
    void add_filled(FreePasses end, std::size_t rows);
    /// Spares the copies while it grows to about the size of an earlier one.
    void reserve(std::size_t bytes);

    /// Needs a row and a mark, and ends the encoder's use.
    Chunk finish();

private:
    /// A vector would clear its new items first, which costs as much as filling them.
    template <class Item> struct Growing {
        std::unique_ptr<Item[]> items;
        std::size_t size = 0;
        std::size_t capacity = 0;

        Item* make_room(std::size_t count) {
            if (size + count > capacity) {
                capacity = std::max(size + count, 2 * capacity);
                auto larger = std::make_unique_for_overwrite<Item[]>(capacity);
                std::copy_n(items.get(), size, larger.get());
                items = std::move(larger);
            }
            return items.get() + size;
        }
    };

    TraceBlocks code_;
    std::size_t accesses_ = 0; ///< of all blocks
    Growing<std::uint16_t> exits_;
    Growing<std::uint64_t> values_;
};

} // namespace memsample
