#pragma once

// What all threads of a traced process share, beside the code cache.

#include "protocol/channel.hpp"
#include "protocol/system.hpp"

namespace memsample::agent {

/// Maps the channel at `path`. False if that fails, or if it is another version's.
bool connect(const char* path);
/// Gives back the addresses of the channel's segments.
void unmap_segments();
Channel& channel();

bool recorder_listens();
/// Counts something that runs untraced. `name` is the thread's own by default.
void note_obstacle(Obstacle obstacle, const char* name = nullptr);
/// Every thread goes native at its next dispatch, and stays so.
void stop_process(Obstacle obstacle);

struct MemoryKind {
    bool is_wiped_by_fork = false;
    bool is_executable = false;
    std::uint64_t near = 0;
};
/// Zeroed, and backed only where it is touched. Null on failure.
void* reserve_memory(std::size_t bytes, MemoryKind kind);

/// Whether the 8 bytes at `address` can be read. Only while all signals are blocked.
bool is_readable(std::uint64_t address);

} // namespace memsample::agent
