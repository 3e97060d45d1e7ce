#pragma once

// A thread's notes to the recorder. They come from hooks, at any time. Nothing here allocates, takes a lock or changes
// errno, and a note needs no system call, so a seccomp filter that no hook has seen does no harm.

#include "base/clock.hpp"
#include "protocol/note.hpp"

#include <cstddef>

namespace memsample::agent {

void start_notes();
/// For good. False if they had stopped already.
bool stop_notes();
bool takes_notes();

/// Returns room for what follows the note, and then needs `end_note`. Null if the note is lost, which is counted.
void* begin_note(const Note& note, std::size_t most_tail_bytes);
/// A `time` of 0 stands for now.
void end_note(std::size_t tail_bytes, std::uint64_t time = 0);
/// In place of `end_note`.
void withdraw_note();
void write_note(const Note& note, const void* tail = nullptr, std::size_t tail_bytes = 0, std::uint64_t time = 0);

/// For a note on memory that a call is about to free: once it has, another thread may get the memory.
inline std::uint64_t time_if_noting() {
    return takes_notes() ? note_time() : 0;
}

/// Tells the recorder that this memory, or code, is not the program's.
void note_own_memory(const void* start, std::size_t bytes);

/// Unmaps all but a MiB of the segments, for a process whose addresses are scarce. False if that was done before.
bool shrink_note_space();
/// The end of what is mapped of the channel.
std::uint64_t note_space_end();

} // namespace memsample::agent
