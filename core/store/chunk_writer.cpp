#include "store/chunk_writer.hpp"

#include "store/schema.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

namespace memsample {
namespace {

/// The index is written in pieces, so that a recorder's memory doesn't grow with the run.
constexpr std::size_t index_piece_rows = 4096;

} // namespace

ChunkWriter::ChunkWriter(File file, std::uint64_t size_limit) : file_(std::move(file)), size_limit_(size_limit) {
    Bytes header;
    append_value(header, FileHeader{});
    if (!file_.write_at(0, header)) {
        throw Error("cannot write the session: {}", errno_text());
    }
    size_ = header.size();
}

ChunkWriter::ChunkWriter(File file, std::vector<ChunkEntry> existing)
    : file_(std::move(file)), size_(file_.size()), unindexed_(std::move(existing)) {}

std::uint64_t ChunkWriter::room_for(ChunkKind kind) const {
    // Samples stop first, to leave room for their names; names leave room for the ending.
    std::uint64_t reserve = kib / 2;
    if (holds_samples(kind)) {
        reserve = std::clamp(size_limit_ / 8, kib, mib);
    } else if (kind == ChunkKind::ending || kind == ChunkKind::gaps || kind == ChunkKind::index ||
               kind == ChunkKind::trailer) {
        reserve = 0;
    }
    return size_limit_ - std::min(size_limit_, size_ + reserve);
}

bool ChunkWriter::write(ChunkEntry& entry, ByteSpan payload) {
    if (chunk_header_size + payload.size() > room_for(entry.kind)) {
        return false;
    }
    if (!file_.write_at(size_, frame_chunk(entry, payload))) {
        write_error_ = write_error_ != 0 ? write_error_ : errno;
        // A reader copes with half a chunk, should this fail too.
        std::ignore = ::ftruncate(file_.descriptor(), static_cast<off_t>(size_));
        return false;
    }
    entry.offset = size_;
    entry.payload_size = static_cast<std::uint32_t>(payload.size());
    size_ += chunk_header_size + payload.size();
    return true;
}

bool ChunkWriter::append(ChunkEntry entry, ByteSpan payload) {
    if (!write(entry, payload)) {
        return false;
    }
    unindexed_.push_back(entry);
    if (unindexed_.size() >= index_piece_rows) {
        write_index();
    }
    return true;
}

bool ChunkWriter::write_index() {
    do {
        const std::size_t rows = std::min(unindexed_.size(), index_piece_rows);
        ChunkEntry piece{.kind = ChunkKind::index, .rows = static_cast<std::uint32_t>(rows)};
        if (!write(piece, encode_records<ChunkEntry>(std::span(unindexed_).first(rows)))) {
            return false;
        }
        unindexed_.erase(unindexed_.begin(), unindexed_.begin() + static_cast<std::ptrdiff_t>(rows));
        unindexed_.insert(unindexed_.begin(), piece);
    } while (unindexed_.size() > 1);
    return true;
}

void ChunkWriter::close() {
    // With no room for these, a reader finds the chunks by walking the file.
    if (write_index()) {
        Bytes payload;
        append_value(payload, unindexed_.front().offset);
        ChunkEntry trailer{.kind = ChunkKind::trailer};
        write(trailer, payload);
    }
    ::flock(file_.descriptor(), LOCK_UN);
}

void ChunkWriter::mark_cut(CutReason reason) {
    if (cut_ == CutReason::none) {
        cut_ = reason;
        Bytes field;
        append_value(field, reason);
        file_.write_at(offsetof(FileHeader, cut), field);
    }
}

} // namespace memsample
