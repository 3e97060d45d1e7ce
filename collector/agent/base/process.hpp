#pragma once

// What all threads of a process share: the channel, and the process's identity in it.

#include "protocol/channel.hpp"
#include "protocol/system.hpp"

namespace memsample::agent {

/// Maps the channel at `path`, and the segments for notes. False if that fails, or if it is another version's.
bool connect(const char* path, const char* program);
/// It stays so when the recorder has gone, and the agent must still get out of the program's way then.
bool is_connected();
/// Without the large segments.
Channel& channel();
bool recorder_listens();
/// Whether the programs that this one starts get the agent. Under --agree the other ranks count on that, even after the
/// recorder has gone.
bool passes_agent_on();

/// The first free one from `first` up to `end`; no_segment if all are taken.
std::uint32_t claim_segment(const Owner& owner, SegmentState use, std::size_t first, std::size_t end);

/// 0 in a child whose fork no hook has seen, until `learn_own_pid`.
std::uint32_t own_pid();
/// False if the process is in another pid namespace, where its ids mean nothing to the recorder.
bool learn_own_pid();
/// From the C library's memory, with no system call, if that keeps it. A vfork child gets its parent's.
std::uint32_t own_tid();
/// In the child, after the C library's fork.
void follow_fork();
/// From here on, a child may be in another pid namespace.
void doubt_pid_namespace();

/// True in a vfork child, which shares the id that a fork would have wiped.
bool has_parents_id();
/// A vfork child, or a bare clone. The recorder would take what it claims to end with it.
bool is_guest_in_this_memory();

/// Counts something that runs untraced. `name` is the program's own by default. It makes no system call.
void note_obstacle(Obstacle obstacle, const char* name = nullptr);

struct MemoryKind {
    bool is_wiped_by_fork = false;
    bool is_executable = false;
    std::uint64_t near = 0;
};
/// Zeroed, and backed only where it is touched. Null on failure.
void* reserve_memory(std::size_t bytes, MemoryKind kind);

/// Whether the 8 bytes at `address` can be read.
bool is_readable(std::uint64_t address);

/// False if it doesn't come true within a fifth of a second.
template <class Condition> bool wait_until(Condition condition) {
    static constexpr timespec moment{0, 500'000};
    for (int waits = 0; !condition(); ++waits) {
        if (waits == 400) {
            return false;
        }
        system_call(SYS_nanosleep, &moment, nullptr);
    }
    return true;
}

/// Calls `function` with two arguments, on another stack.
extern "C" [[gnu::visibility("hidden")]] void memsample_call_on_stack(const void* first, void* second, void* function,
                                                                      void* stack_top);

// The linker's names for the start of this library, and for the ends of its code and its data.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[], _end[];

inline bool is_agent_code(std::uint64_t address) {
    return address >= word_of(__ehdr_start) && address < word_of(__etext);
}

} // namespace memsample::agent
