#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

namespace memsample {

/// Code that a JIT compiler put at an address. It stays there until other code takes its place.
struct JitPlacement {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t time = 0;
    std::uint64_t load_record = 0;  ///< its offset in the jitdump; 0 if this says that code has moved away
    std::uint64_t lines_record = 0; ///< likewise; 0 if there is none
    std::uint64_t serial = 0;       ///< counts from 1, in the order of their adding
};

/// Which code was at an address at a given time. It forgets the oldest placements when it has too many.
class JitHistory {
public:
    void add(JitPlacement placement);

    /// The last one over the address up to that time; null if there is none. It lasts until the next `add`.
    const JitPlacement* at(std::uint64_t address, std::uint64_t time) const;
    /// The first one over the address after that time.
    const JitPlacement* after(std::uint64_t address, std::uint64_t time) const;
    bool empty() const { return order_.empty(); }

private:
    using Key = std::pair<std::uint64_t, std::uint64_t>; ///< the start and the time

    /// For each start near the address, the placement just before or just after the time, if it covers the address.
    std::vector<const JitPlacement*> candidates(std::uint64_t address, std::uint64_t time, bool is_after) const;

    /// By the number of bits in their sizes, which bounds how far below an address a placement over it can start.
    std::map<unsigned, std::map<Key, JitPlacement>> by_size_;
    std::deque<std::pair<unsigned, Key>> order_;
    std::uint64_t added_ = 0;
};

} // namespace memsample
