#pragma once

// The process's translated code, behind one lock. Call these with all signals blocked, and from outside
// the cache. A forked child finds it wiped, lock and all, and starts afresh.

#include "tracer/block_table.hpp"
#include "tracer/context.hpp"

namespace memsample::agent {

/// Code within 2 GiB of `near` keeps its rip-relative operands.
bool reserve_code_cache(std::uint64_t near);
void unmap_code_cache();
/// Before a thread enters: starts the cache if it is new, and forgets code that was unmapped meanwhile.
Obstacle open_code_cache();

Owner cache_owner(const Context& context);

/// Holds the cache's lock, and saves the vector registers so that library code can be called.
class LibraryScope {
public:
    LibraryScope();
    LibraryScope(const LibraryScope&) = delete;
    LibraryScope& operator=(const LibraryScope&) = delete;
    ~LibraryScope();
};

/// The translation of the context's pc, in its variant. `way_in` is the exit that led here, which then
/// goes straight there. Null if there is no room.
const std::uint8_t* translation_for(Context& context, std::uint32_t way_in);
/// Needs no lock, for an exit that this thread has taken.
const Exit& exit_numbered(std::uint32_t number);
Spot locate_in_cache(std::uint64_t address);

void discard_block_of(std::uint32_t exit);
/// Before the program unmaps this memory, or changes its protection.
void forget_code(std::uint64_t start, std::uint64_t end);
/// Discards the translations of code that another process or the kernel has written to.
void look_for_patches_now_and_then();

} // namespace memsample::agent
