#include "tracing/access_sink.hpp"

#include <utility>

namespace memsample {

Expansion expand_piece(const ReadPiece& piece, RecipeBook& book, const std::stop_token& hurry,
                       const std::function<bool(const Touches&, std::size_t bytes_done)>& take) {
    std::uint64_t dropped_bytes = 0;
    std::uint64_t time = piece.time_at(0);
    const auto take_touches = [&](std::span<const Touch> touches, std::size_t bytes_done) {
        if (hurry.stop_requested()) {
            // A single string instruction can stand for billions of accesses.
            dropped_bytes = piece.body.size() - bytes_done + 1;
            return false;
        }
        const std::uint64_t end = piece.time_at(bytes_done);
        return take({piece.owner, touches, book.operands(), std::exchange(time, end), end}, bytes_done);
    };
    Expansion expansion = expand_records(book, piece.body, piece.header.thread_pointer, take_touches);
    expansion.dropped_bytes = dropped_bytes;
    return expansion;
}

} // namespace memsample
