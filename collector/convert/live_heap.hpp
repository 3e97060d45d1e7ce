#pragma once

#include "convert/address_set.hpp"
#include "model/heap_records.hpp"

#include <unordered_map>

namespace memsample {

/// A region belongs to one process, so a forked child doesn't take over its id.
struct OwnRegion {
    Id id = 0;
    std::uint32_t generation = 0; ///< of the heap that gave it
};

struct LiveBlock {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    HeapEvent allocation; ///< its address is there only if it is large
    std::uint64_t time = 0;
    std::uint32_t generation = 0; ///< of the heap that allocated it
    bool has_owner = false;
    OwnRegion region; ///< of a large one, from its first sample on

    std::uint64_t size() const { return end - start; }
};

struct NamedRange {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string name;
    std::uint64_t time = 0;
    OwnRegion region;
};

/// What a heap knew of a range that was unmapped.
struct UnmappedHeap {
    bool was_tracked = false; ///< some of it was a tracked mapping
    std::vector<NamedRange> names;
};

/// One process's tracked blocks, as of the last note.
struct LiveHeap {
    /// What was last written of the drawn blocks in one cell of the address space.
    struct Neighbourhood {
        Id region = 0;
        std::uint64_t time = 0;
        std::uint64_t blocks = 0;
        std::uint64_t changes = 0; ///< since
    };

    /// A block that had another put in its place at `time`. The note of its free may still come.
    struct Overlapped {
        LiveBlock block;
        std::uint64_t time = 0;
    };

    RangeTree<LiveBlock> blocks;
    RangeTree<LiveBlock> mappings; ///< the program's own
    RangeTree<NamedRange> names;
    AddressSet holes;             ///< the parts of blocks that were unmapped, or had something mapped over them
    std::uint32_t generation = 0; ///< how many forks led to it
    bool has_unseen_frees = false;
    std::unordered_map<std::uint64_t, Overlapped> overlapped; ///< by start
    std::unordered_map<std::uint64_t, Neighbourhood> neighbourhoods;
    std::unordered_map<Id, Id> small_regions; ///< by call
    Id any_thread = 0;                        ///< that has allocated

    /// What a child starts with: all that is live now, whatever the parent does next. It takes constant time.
    LiveHeap forked() const { return {blocks, mappings, names, holes, generation + 1, has_unseen_frees}; }
    bool has_inherited(const LiveBlock& block) const { return block.generation != generation; }
    /// 0 until this process has given it one.
    Id id_of(const OwnRegion& region) const { return region.generation == generation ? region.id : 0; }
};

} // namespace memsample
