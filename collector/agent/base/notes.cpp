#include "base/notes.hpp"

#include "base/process.hpp"
#include "base/sandbox.hpp"

#include <algorithm>

namespace memsample::agent {
namespace {

/// The first segments are left to the processes that have unmapped the others.
constexpr std::size_t end_of_scarce = segment_count + (1 << 20) / note_segment_bytes;

struct Notebook {
    std::uint32_t segment;
    std::uint32_t used;
    std::uint32_t pid; ///< 0 if it has no segment; a forked child inherits its parent's, and must not use it
    std::uint64_t last_time;
    volatile bool is_writing;
};

constinit thread_local Notebook notebook{};
std::atomic<bool> is_taking_notes = false;
std::atomic<bool> is_space_scarce = false;
/// How many threads are between begin_note and end_note. A fork wipes it.
std::atomic<std::int32_t>* writers = nullptr;

Piece* open_piece_of(const Notebook& book) {
    return reinterpret_cast<Piece*>(channel().segment(book.segment) + book.used);
}

bool has_room(const Notebook& book, std::size_t bytes) {
    return book.pid != 0 && book.pid == own_pid() && book.used + bytes + sizeof(Piece) <= note_segment_bytes &&
           (book.segment < end_of_scarce || !is_space_scarce);
}

/// Exact tracking would rather slow the program than lose a block.
bool wait_for_segment() {
    static constexpr timespec moment{0, 1'000'000};
    if (channel().settings.heap.mode != HeapMode::all || channel().note_backlog == 0 || !takes_notes()) {
        return false;
    }
    if (may_make_system_calls()) {
        system_call(SYS_nanosleep, &moment, nullptr);
    }
    return true;
}

/// After a fork that no hook has seen.
bool identify_child() {
    const bool may_ask = may_make_system_calls();
    if (may_ask && is_guest_in_this_memory()) {
        return false;
    }
    if ((!may_ask || !learn_own_pid()) && stop_notes()) {
        note_obstacle(may_ask ? Obstacle::pid_namespace : Obstacle::unwatched_seccomp);
    }
    return own_pid() != 0;
}

[[gnu::noinline]] bool open_segment(Notebook& book) {
    if (book.pid != 0 && book.pid == own_pid()) {
        ++channel().note_backlog;
        channel().headers[book.segment].closed.store(1, std::memory_order_release);
    }
    book.pid = 0;
    if (own_pid() == 0 && !identify_child()) {
        return false;
    }
    const Owner owner{.pid = own_pid(), .tid = own_tid(), .claimed_at = note_time()};
    do {
        const bool is_scarce = is_space_scarce;
        book.segment = claim_segment(owner, SegmentState::pieces, is_scarce ? segment_count : end_of_scarce,
                                     is_scarce ? end_of_scarce : all_segment_count);
    } while (book.segment == no_segment && wait_for_segment());
    book.used = 0;
    book.pid = book.segment != no_segment ? owner.pid : 0;
    return book.pid != 0;
}

void stop_writing(Notebook& book) {
    --*writers;
    book.is_writing = false;
}

} // namespace

void start_notes() {
    writers = static_cast<std::atomic<std::int32_t>*>(reserve_memory(sizeof *writers, {.is_wiped_by_fork = true}));
    is_taking_notes = writers != nullptr;
}

bool stop_notes() {
    return is_taking_notes.exchange(false);
}

bool takes_notes() {
    return is_taking_notes.load(std::memory_order_relaxed) && recorder_listens() && !is_sandboxed();
}

void* begin_note(const Note& note, std::size_t most_tail_bytes) {
    if (!takes_notes()) {
        return nullptr;
    }
    Notebook& book = notebook;
    // A signal handler may have interrupted another note.
    if (!book.is_writing) {
        book.is_writing = true;
        ++*writers;
        if (has_room(book, sizeof(Piece) + sizeof note + most_tail_bytes) || open_segment(book)) {
            auto* const body = reinterpret_cast<Note*>(open_piece_of(book) + 1);
            *body = note;
            return body + 1;
        }
        stop_writing(book);
    }
    channel().lost_notes += takes_notes() ? 1 : 0;
    return nullptr;
}

void end_note(std::size_t tail_bytes, std::uint64_t time) {
    Notebook& book = notebook;
    const auto body_bytes = static_cast<std::uint32_t>(sizeof(Note) + tail_bytes);
    book.last_time = std::max(time != 0 ? time : note_time(), book.last_time + 1);
    *open_piece_of(book) = {PieceKind::note, 0, body_bytes, book.last_time, book.last_time};
    book.used += static_cast<std::uint32_t>(sizeof(Piece)) + (body_bytes + 7) / 8 * 8;
    channel().headers[book.segment].used.store(book.used, std::memory_order_release);
    stop_writing(book);
}

void withdraw_note() {
    stop_writing(notebook);
}

void write_note(const Note& note, const void* tail, std::size_t tail_bytes, std::uint64_t time) {
    if (void* const room = begin_note(note, tail_bytes)) {
        std::copy_n(static_cast<const std::uint8_t*>(tail), tail_bytes, static_cast<std::uint8_t*>(room));
        end_note(tail_bytes, time);
    }
}

void note_own_memory(const void* start, std::size_t bytes) {
    if (start != nullptr) {
        write_note({.address = word_of(start), .size = bytes, .kind = NoteKind::own_memory});
    }
}

bool shrink_note_space() {
    if (writers == nullptr || is_space_scarce.exchange(true) || !wait_until([] { return *writers <= 0; })) {
        return false;
    }
    return system_call(SYS_munmap, note_space_end(), Channel::bytes_before(0) - Channel::bytes_before(end_of_scarce)) ==
           0;
}

std::uint64_t note_space_end() {
    return word_of(channel().segment(is_space_scarce ? end_of_scarce : 0));
}

} // namespace memsample::agent
