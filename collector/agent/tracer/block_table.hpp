#pragma once

// The translated blocks of one process, and the links between them. For one thread at a time, while
// any number run the code. Nothing is ever freed: a discarded block only loses the ways into it, so a
// thread that is still in it runs to its exit. All zeros is an empty table.

#include "protocol/channel.hpp"
#include "translate/block_writer.hpp"
#include "translate/context_layout.h"

namespace memsample::agent {

struct Block {
    std::uint64_t pc;
    std::uint64_t target; ///< of its last instruction
    // Offsets in the cache.
    std::uint32_t start;
    std::uint32_t entry;
    std::uint32_t landing;
    std::uint32_t next_landing; ///< 0 if it has no landing

    std::uint32_t first_mark;
    std::uint32_t first_recipe;
    std::uint32_t next_in_bucket;
    std::uint32_t first_linked; ///< an exit that jumps straight here
    std::uint32_t listed_in;    ///< the version of its lookup chain that it is in, plus one
    Variant variant;
    bool is_discarded;
};

/// Where a thread is, at an address in the cache.
struct Spot {
    Mark mark;
    std::uint64_t pc = 0; ///< unless the mark says that it is in rax
    std::uint32_t first_recipe = 0;
};

/// The executable part.
struct CacheCode {
    static constexpr std::size_t max_exits = 4 << 20;

    std::array<std::uint8_t, cache_code_bytes - max_exits * stub_bytes> blocks;
    std::array<std::uint8_t, max_exits * stub_bytes> stubs;
};

class BlockTable {
public:
    void start(CacheCode* code);

    /// Null if there is none.
    Block* find(std::uint64_t pc, Variant variant);
    bool has_room() const;
    /// Room for one block. Its recipes are left to the caller.
    BlockRoom room(Variant variant);
    /// Takes over what was written to the room. It hides an older block of the same pc.
    Block& add(const BlockPlan& plan, Variant variant, const WrittenBlock& written, std::uint32_t first_recipe);

    const std::uint8_t* entry_of(const Block& block) const { return &code_->blocks[block.entry]; }
    const Exit& exit(std::uint32_t number) const { return exits_[number]; }
    /// Makes the exit jump straight to the block, if both are of one variant.
    void link(std::uint32_t exit, Block& block);
    /// Lets indirect branches find the block, which must have a landing.
    void list(Block& block);

    void discard_block_of(std::uint32_t exit);
    void discard_between(std::uint64_t start, std::uint64_t end);

    Spot locate(std::uint64_t address) const;

private:
    static constexpr std::size_t max_blocks = 2 << 20;
    static constexpr std::size_t max_marks = 16 << 20;
    using LookupTable = std::array<const std::uint8_t*, lookup_buckets>;

    std::uint32_t& bucket_of(std::uint64_t pc);
    const std::uint8_t* stub(std::uint32_t exit) const { return &code_->stubs[exit * stub_bytes]; }
    LookupTable& lookup_table(Variant variant);
    void discard(Block& block);

    CacheCode* code_;
    std::uint32_t code_bytes_;
    std::uint32_t block_count_;
    std::uint32_t exit_count_;
    std::uint32_t mark_count_;
    std::array<LookupTable*, 2> lookup_tables_;
    std::array<LookupTable, 3> lookup_room_; ///< one spare, to align the others in
    std::array<std::uint32_t, lookup_buckets> chain_versions_;
    std::array<std::uint32_t, 1 << 16> buckets_;
    std::array<Block, max_blocks> blocks_;
    std::array<Exit, CacheCode::max_exits> exits_;
    std::array<Mark, max_marks> marks_;
};

} // namespace memsample::agent
