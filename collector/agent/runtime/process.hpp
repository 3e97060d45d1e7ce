#pragma once

// What all threads of a traced process share, beside the code cache.

#include "protocol/channel.hpp"
#include "protocol/system.hpp"

namespace memsample::agent {

/// Maps the channel at `path`. False if that fails, or if it is another version's.
bool connect(const char* path);
/// Without its segments.
Channel& channel();
/// Maps no more than it takes. Null on failure.
std::uint8_t* reach_segment(std::size_t index);
/// For the tracer, which needs all of it. Null while it isn't mapped.
Channel* whole_channel();
bool map_whole_channel();
void unmap_whole_channel();

/// A vfork child, or a bare clone. The recorder would take what it claims to end with it.
bool is_guest_in_this_memory();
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

/// Whether the 8 bytes at `address` can be read.
bool is_readable(std::uint64_t address);

} // namespace memsample::agent
