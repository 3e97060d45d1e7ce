#include "heap/notes.hpp"

#include "protocol/admission.hpp"
#include "runtime/output.hpp"
#include "runtime/process.hpp"

#include <algorithm>

namespace memsample::agent {
namespace {

struct Notebook {
    std::uint8_t* bytes; ///< of its segment; null if it has none
    std::uint32_t segment;
    std::uint32_t used;
    std::uint32_t pid; ///< a forked child inherits the rest, and must not use it
    std::uint64_t last_time;
};

constinit thread_local Notebook notebook{};
std::atomic<bool> is_taking_notes = false;
/// A fork wipes it.
std::atomic<std::uint32_t>* own_pid = nullptr;

/// Exact tracking would rather slow the program than lose a block.
bool has_room_in_backlog() {
    static constexpr timespec moment{0, 1'000'000};
    const Channel& shared = channel();
    while (shared.backlog >= shared.settings.backlog_limit && shared.settings.heap.mode == HeapMode::all &&
           recorder_listens()) {
        system_call(SYS_nanosleep, &moment, nullptr);
    }
    // A trace or a long burst fills the backlog by itself.
    return shared.backlog < 2 * shared.settings.backlog_limit;
}

bool open_segment(Notebook& book) {
    if (book.bytes != nullptr && book.pid == *own_pid) {
        ++channel().backlog;
        channel().headers[book.segment].closed.store(1, std::memory_order_release);
    }
    book.bytes = nullptr;
    if (is_guest_in_this_memory() || !has_room_in_backlog()) {
        return false;
    }
    if (*own_pid == 0 && own_pid_namespace() != channel().settings.pid_namespace) {
        stop_notes();
        return false;
    }
    book.pid = *own_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
    book.segment = claim_segment({book.pid, static_cast<std::uint32_t>(system_call(SYS_gettid))}, SegmentState::pieces);
    book.used = 0;
    book.bytes = book.segment != Output::no_segment ? reach_segment(book.segment) : nullptr;
    if (book.bytes == nullptr && book.segment != Output::no_segment) {
        channel().headers[book.segment].closed.store(1, std::memory_order_release);
        ++channel().backlog;
    }
    return book.bytes != nullptr;
}

} // namespace

void start_notes() {
    own_pid = static_cast<std::atomic<std::uint32_t>*>(reserve_memory(sizeof *own_pid, {.is_wiped_by_fork = true}));
    if (own_pid != nullptr) {
        *own_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
        is_taking_notes = true;
    }
}

bool stop_notes() {
    return is_taking_notes.exchange(false);
}

bool takes_notes() {
    return is_taking_notes.load(std::memory_order_relaxed) && recorder_listens();
}

bool write_note(const Note& note, const void* tail, std::size_t tail_bytes, std::uint64_t time) {
    if (!takes_notes()) {
        return false;
    }
    Notebook& book = notebook;
    const auto body_bytes = static_cast<std::uint32_t>(sizeof note + tail_bytes);
    const auto bytes = static_cast<std::uint32_t>(sizeof(Piece) + (body_bytes + 7) / 8 * 8);
    if ((book.bytes == nullptr || book.pid != *own_pid || book.used + bytes + sizeof(Piece) > segment_bytes) &&
        !open_segment(book)) {
        channel().lost_notes += is_guest_in_this_memory() ? 0 : 1;
        return false;
    }
    book.last_time = std::max(time != 0 ? time : read_clock(CLOCK_MONOTONIC), book.last_time + 1);
    auto* const piece = reinterpret_cast<Piece*>(book.bytes + book.used);
    *piece = {PieceKind::note, 0, body_bytes, book.last_time, book.last_time};
    auto* const body = reinterpret_cast<Note*>(piece + 1);
    *body = note;
    std::copy_n(static_cast<const std::uint8_t*>(tail), tail_bytes, reinterpret_cast<std::uint8_t*>(body + 1));
    channel().headers[book.segment].used.store(book.used += bytes, std::memory_order_release);
    return true;
}

} // namespace memsample::agent
