// What memsample.h and the MPI library call.

#include "base/hook_table.hpp"
#include "base/process.hpp"
#include "base/tracer_link.hpp"
#include "heap/sampler.hpp"

namespace memsample::agent {
namespace {

/// Part of the header's contract, so they never change.
enum class Request : std::uint8_t { phase = 1, name_range, pause, resume, message = MpiCall::request };

void write_named(const Note& note, const char* name) {
    std::size_t length = 0;
    while (name != nullptr && length < max_name_bytes && name[length] != '\0') {
        ++length;
    }
    write_note(note, name, length);
}

void name_range(std::uint64_t start, std::size_t size, const char* name) {
    // If it is a block, the name must end when that is freed.
    if (name != nullptr && start != 0 && !tracks_all_blocks && !tracked_blocks.holds(start)) {
        tracked_blocks.add(start, 1);
    }
    write_named({.address = start, .size = size, .kind = NoteKind::named_range}, name);
}

void set_paused(bool is_paused) {
    write_note({.kind = is_paused ? NoteKind::paused : NoteKind::resumed});
    if (is_paused) {
        channel().paused |= paused_by_program;
    } else if ((channel().paused & paused_by_program) != 0) {
        channel().resumed_at = note_time();
        channel().paused &= ~paused_by_program;
    }
    // The calling thread leaves or joins a trace at once.
    if (is_trace(channel().settings.mode)) {
        tracer::look_again();
    }
}

} // namespace

void annotate(int request, const void* start, std::size_t size, const char* name) EXPORTED_AS(memsample_annotate);
void annotate(int request, const void* start, std::size_t size, const char* name) {
    switch (takes_notes() && request < 256 ? static_cast<Request>(request) : Request{}) {
    case Request::phase:
        return write_named({.kind = NoteKind::phase}, name);
    case Request::name_range:
        return name_range(word_of(start), size, name);
    case Request::pause:
        return set_paused(true);
    case Request::resume:
        return set_paused(false);
    case Request::message:
        write_note({.kind = NoteKind::message}, start, std::min(size, sizeof(MpiCall)));
    }
}

} // namespace memsample::agent
