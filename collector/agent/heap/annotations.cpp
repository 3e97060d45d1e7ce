// What memsample.h and the MPI library call.

#include "base/hook_table.hpp"
#include "base/process.hpp"
#include "base/tracer_link.hpp"
#include "heap/sampler.hpp"

namespace memsample::agent {
namespace {

/// Part of the header's contract, so they never change.
enum class Request : std::uint8_t {
    phase = 1,
    name_range,
    pause,
    resume,
    message = MpiCall::request,
    work = WorkQuery::request,
    agreement = AgreementEvent::request
};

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

void set_paused(bool is_paused, std::uint32_t reason) {
    if (is_paused) {
        channel().paused |= reason;
    } else if ((channel().paused & reason) != 0) {
        channel().resumed_at = note_time();
        channel().paused &= ~reason;
    }
    // The calling thread leaves or joins a trace at once.
    if (is_trace(channel().settings.mode)) {
        tracer::look_again();
    }
}

void pause_for_program(bool is_paused) {
    write_note({.kind = is_paused ? NoteKind::paused : NoteKind::resumed});
    set_paused(is_paused, paused_by_program);
}

void answer(WorkQuery& query) {
    query.is_trace = is_trace(channel().settings.mode);
    query.answer =
        channel().work.try_to_read(query.totals) ? WorkQuery::Answer::given : WorkQuery::Answer::being_written;
}

/// The trace starts and stops at the very step, and its records lie between the two notes.
void obey(const AgreementEvent& event) {
    using Kind = AgreementEvent::Kind;
    const bool traces = event.role.keeps_window && is_trace(channel().settings.mode);
    if (traces && event.kind == Kind::window_ends) {
        set_paused(true, paused_between_probes);
    }
    write_note({.kind = NoteKind::agreement}, &event, sizeof event);
    if (traces && event.kind == Kind::warm_up) {
        set_paused(false, paused_between_probes);
    }
    if (event.caller != 0) {
        const bool is_at_work = event.kind == Kind::mpi_starts || event.kind == Kind::mpi_ends;
        takes_no_firsts = is_at_work;
        heap_thread.only_caller = is_at_work ? event.caller : 0;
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
        return pause_for_program(true);
    case Request::resume:
        return pause_for_program(false);
    case Request::message:
        return write_note({.kind = NoteKind::message}, start, std::min(size, sizeof(MpiCall)));
    case Request::work:
        if (size == sizeof(WorkQuery)) {
            answer(*static_cast<WorkQuery*>(const_cast<void*>(start)));
        }
        return;
    case Request::agreement:
        if (size == sizeof(AgreementEvent)) {
            obey(*static_cast<const AgreementEvent*>(start));
        }
    }
}

} // namespace memsample::agent
