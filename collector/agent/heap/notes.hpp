#pragma once

// A thread's notes to the recorder. They come from hooks, at any time and on the program's stack. Nothing here
// allocates, takes a lock or changes errno. The caller keeps a thread from entering twice.

#include "protocol/note.hpp"

#include <cstddef>

namespace memsample::agent {

void start_notes();
/// For good. False if they had stopped already.
bool stop_notes();
bool takes_notes();

/// `tail` follows the note. A `time` of 0 stands for now. A note for which there is no room is counted as lost.
bool write_note(const Note& note, const void* tail = nullptr, std::size_t tail_bytes = 0, std::uint64_t time = 0);

} // namespace memsample::agent
