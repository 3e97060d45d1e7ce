#include "store/spread_reader.hpp"

#include <algorithm>

namespace memsample {

SpreadReader::SpreadReader(const Session& session, FieldSet fields, std::vector<ChunkEntry> chunks,
                           std::uint64_t most_rows, const Job& job, std::uint64_t seed)
    : reader_(session, fields, seed), chunks_(std::move(chunks)), job_(job) {
    std::uint64_t all = 0;
    std::uint64_t in_starts = 0;
    bool has_trace = false;
    for (const ChunkEntry& entry : chunks_) {
        all += entry.rows;
        in_starts += std::min<std::uint64_t>(entry.rows, max_chunk_rows);
        has_trace = has_trace || entry.kind == ChunkKind::accesses;
    }
    leaves_rows_out_ = all > most_rows;
    if (leaves_rows_out_ && has_trace && fields.has(Field::distance)) {
        // Distances need an unbroken run.
        rows_left_ = most_rows;
    } else if (leaves_rows_out_) {
        std::vector<ChunkEntry> kept(
            std::clamp<std::size_t>(chunks_.size() * most_rows / in_starts, 1, chunks_.size()));
        for (std::size_t index = 0; index < kept.size(); ++index) {
            kept[index] = chunks_[(2 * index + 1) * chunks_.size() / (2 * kept.size())];
        }
        chunks_ = std::move(kept);
        rows_a_chunk_ = std::max<std::uint64_t>(most_rows / chunks_.size(), max_chunk_rows);
    }
}

std::size_t SpreadReader::next(SampleColumns& columns) {
    while (rows_left_ > 0) {
        job_.step(next_chunk_ - std::min<std::size_t>(next_chunk_, 1), chunks_.size());
        if (const std::size_t rows = rows_of_chunk_ < rows_a_chunk_ ? reader_.next(columns) : 0; rows > 0) {
            rows_of_chunk_ += rows;
            rows_left_ -= std::min<std::uint64_t>(rows, rows_left_);
            return rows;
        }
        if (next_chunk_ == chunks_.size()) {
            break;
        }
        reader_.open(chunks_[next_chunk_++]);
        rows_of_chunk_ = 0;
    }
    return 0;
}

} // namespace memsample
