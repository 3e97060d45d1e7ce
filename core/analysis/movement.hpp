#pragma once

// How an instruction moves through memory, from its code and from the steps that bursts or a trace measured.

#include "analysis/stride_places.hpp"

namespace memsample {

/// How the addresses of some accesses follow each other.
enum class Movement : std::uint8_t {
    scattered, ///< in no order that is known
    fixed,     ///< They stay in one place while the loop runs.
    stream,    ///< in order, using most of each line
    strided,   ///< in order, skipping most bytes
    column,    ///< from row to row, and then down the next column
    links,     ///< each comes from the load before
};

/// A module and an offset. One instruction may have several sites, of which each knows something else.
using InstructionKey = std::pair<Id, std::uint64_t>;

inline InstructionKey instruction_of(const Tables& tables, Id site) {
    return {tables.sites[site].module, tables.sites[site].offset};
}

/// What the sites of one instruction know together.
struct InstructionFacts {
    Usage usage;
    std::int64_t advance = 0;
    std::uint64_t rounds = 0;
    bool stays = false;
    std::int64_t measured_stride = 0;
    bool was_studied = false; ///< Its loop was read or its steps were measured, so a stride would have shown.

    void add(const Tables& tables, Id site);

    /// The code's own stride is that of one element, however the loop is unrolled.
    std::int64_t stride() const;
    std::uint64_t used_bytes(std::uint64_t access_bytes) const;
    /// It can't tell a column from other long strides. `walks_columns` does.
    Movement movement(std::uint64_t access_bytes) const;
};

/// Some accesses with one stride.
struct StridedAccesses {
    std::uint64_t stride = 0; ///< its length; 0 if there is none
    Id site = 0;              ///< the heaviest, like the object
    Id object = 0;
    const std::set<Id>& sites;
    const std::set<Id>& objects;
};

/// The struct whose array the accesses are to; null if none is known.
const Type* struct_of(const Profile& profile, const StridedAccesses& accesses);

/// That needs a loop around theirs, and shows in the samples wherever that is. An instruction that reads a member of
/// structs has only one place within its stride, and one that reads columns has a place for each column.
bool walks_columns(const Profile& profile, const StridedAccesses& accesses, const StridePlaces& places);

} // namespace memsample
