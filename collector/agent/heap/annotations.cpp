// What memsample.h and the MPI library call.

#include "heap/sampler.hpp"
#include "runtime/gates.hpp"
#include "runtime/hook_table.hpp"
#include "runtime/process.hpp"

namespace memsample::agent {
namespace {

/// Part of the header's contract, so they never change.
enum class Request : std::uint8_t { phase = 1, name_range, pause, resume, message = MpiCall::request };

void write_named(const Note& note, const char* name) {
    std::size_t length = 0;
    while (name != nullptr && length < max_name_bytes && name[length] != '\0') {
        ++length;
    }
    write_guarded(note, name, length);
}

void set_paused(bool is_paused) {
    write_guarded({.kind = is_paused ? NoteKind::paused : NoteKind::resumed});
    if (is_paused) {
        channel().paused |= paused_by_program;
    } else if ((channel().paused & paused_by_program) != 0) {
        channel().resumed_at = read_clock(CLOCK_MONOTONIC);
        channel().paused &= ~paused_by_program;
    }
    // The calling thread leaves or joins a trace at once.
    if (is_trace(channel().settings.mode)) {
        memsample_hold();
        memsample_release();
    }
}

} // namespace

void annotate(int request, const void* start, std::size_t size, const char* name) EXPORTED_AS(memsample_annotate);
void annotate(int request, const void* start, std::size_t size, const char* name) {
    switch (takes_notes() && request < 256 ? static_cast<Request>(request) : Request{}) {
    case Request::phase:
        return write_named({.kind = NoteKind::phase}, name);
    case Request::name_range:
        return write_named({.address = word_of(start), .size = size, .kind = NoteKind::named_range}, name);
    case Request::pause:
        return set_paused(true);
    case Request::resume:
        return set_paused(false);
    case Request::message:
        write_guarded({.kind = NoteKind::message}, start, std::min(size, sizeof(MpiCall)));
    }
}

} // namespace memsample::agent
