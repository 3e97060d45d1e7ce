#include "tracer/output.hpp"

#include "base/process.hpp"
#include "protocol/newer_advice.hpp"
#include "tracer/code_cache.hpp"
#include "tracer/lifetime.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace memsample::agent {
namespace {

/// A block may start a record just below the limit, and a last piece must fit behind that.
constexpr std::uint32_t last_limit = segment_bytes - max_record_bytes - 4 * sizeof(Piece);

std::atomic<std::uint32_t> mapped_segments = 0;

Piece* start_piece(Context& context, PieceKind kind) {
    Output& output = context.output;
    if (whole_channel() == nullptr) {
        return nullptr;
    }
    if (output.segment != no_segment && kind != PieceKind::burst_end && output.used + 4 * sizeof(Piece) >= last_limit) {
        close_segment(context);
    }
    if (output.segment == no_segment) {
        if (kind == PieceKind::records && channel().backlog >= channel().settings.backlog_limit) {
            return nullptr;
        }
        output.segment = claim_segment(cache_owner(context), SegmentState::pieces, 0, segment_count);
        output.used = 0;
        if (output.segment == no_segment) {
            return nullptr;
        }
        if (output.recorded_bytes > segment_bytes && output.segment >= mapped_segments) {
            // One call costs far less than a fault for each page.
            mapped_segments = output.segment + 1;
            system_call(SYS_madvise, whole_channel()->segment(output.segment), segment_bytes, populate_for_reading);
        }
    }
    auto* const piece = reinterpret_cast<Piece*>(whole_channel()->segment(output.segment) + output.used);
    *piece = {.kind = kind,
              .follows_wait = output.waits > 0,
              .start_time = read_clock(CLOCK_MONOTONIC),
              .thread_pointer = context.thread_pointer};
    return piece;
}

void publish(Output& output, Piece& piece, std::uint32_t bytes, std::uint64_t time) {
    piece.bytes = bytes;
    piece.end_time = output.last_time = std::max(time, output.last_time + 1);
    output.used += static_cast<std::uint32_t>(sizeof piece) + (bytes + 7) / 8 * 8;
    channel().headers[output.segment].used.store(output.used, std::memory_order_release);
}

} // namespace

bool open_piece(Context& context, std::uint64_t most_bytes) {
    Output& output = context.output;
    output.open = start_piece(context, PieceKind::records);
    if (output.open == nullptr) {
        context.cursor = 0;
        context.set_limit(0);
        return false;
    }
    context.cursor = word_of(output.open + 1);
    context.set_limit(context.cursor + std::min<std::uint64_t>(most_bytes, last_limit - output.used - sizeof(Piece)));
    return true;
}

void close_piece(Context& context) {
    Output& output = context.output;
    Piece* const piece = output.open;
    output.open = nullptr;
    if (piece == nullptr || context.cursor == word_of(piece + 1) || channel().settings.mode == Mode::discard) {
        return;
    }
    const auto bytes = static_cast<std::uint32_t>(context.cursor - word_of(piece + 1));
    output.recorded_bytes += bytes;
    output.waits = 0;
    publish(output, *piece, bytes, read_clock(CLOCK_MONOTONIC));
}

bool write_piece(Context& context, PieceKind kind, const void* body, std::uint32_t bytes) {
    Piece* const piece = start_piece(context, kind);
    if (piece != nullptr) {
        std::copy_n(static_cast<const std::uint8_t*>(body), bytes, reinterpret_cast<std::uint8_t*>(piece + 1));
        publish(context.output, *piece, bytes, piece->start_time);
    }
    return piece != nullptr;
}

void close_segment(Context& context) {
    close_piece(context);
    if (context.output.segment != no_segment) {
        ++channel().backlog;
        channel().headers[context.output.segment].closed.store(1, std::memory_order_release);
        context.output.segment = no_segment;
    }
}

} // namespace memsample::agent
