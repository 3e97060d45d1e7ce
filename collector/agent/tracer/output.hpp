#pragma once

// The agent's side of the channel: a thread's pieces, and a cache's recipes. Nothing here waits.

#include "tracer/context.hpp"

namespace memsample::agent {

/// Points the cursor at a new piece, with a limit that `most_bytes` of records reach. False, with the
/// cursor at its limit, if the recorder is too far behind.
bool open_piece(Context& context, std::uint64_t most_bytes);
/// Publishes the records up to the cursor, if a piece is open.
void close_piece(Context& context);
/// Publishes a piece that holds no records. No piece may be open.
bool write_piece(Context& context, PieceKind kind, const void* body, std::uint32_t bytes);
/// Closes the piece, and hands the segment over.
void close_segment(Context& context);

} // namespace memsample::agent
