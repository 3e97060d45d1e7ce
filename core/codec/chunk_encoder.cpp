#include "codec/chunk_encoder.hpp"

#include "store/packing.hpp"

#include <algorithm>

namespace memsample {

std::uint32_t ChunkEncoder::number_of(Id site, std::uint64_t code_base) {
    const auto [known, is_new] = numbers_of_sites_.try_emplace({site, code_base}, head_.sites.size());
    if (is_new) {
        head_.sites.push_back({site, code_base});
    }
    return known->second;
}

void ChunkEncoder::place(std::uint64_t start, std::uint64_t end, Id region) {
    if (const Placement placement{next_row(), start, end, region}; regions_.place(placement)) {
        head_.placements.push_back(placement);
    }
}

void ChunkEncoder::mark_time(std::uint64_t time, Lapse lapse) {
    std::vector<TimeMark>& marks = head_.marks;
    time = marks.empty() ? time : std::max(time, marks.back().time);
    // A row has two marks at most: where the last stretch ended, and where the next begins.
    if (marks.size() >= 2 && marks[marks.size() - 2].row == next_row()) {
        marks.back() = {next_row(), time, std::max(lapse, marks.back().lapse)};
    } else {
        marks.push_back({next_row(), time, lapse});
    }
}

Chunk ChunkEncoder::pack(std::span<const ByteSpan> body) const {
    Chunk chunk{{.kind = ChunkKind::accesses,
                 .rows = next_row(),
                 .streams = stream_bit(head_.stream),
                 .first_time = head_.marks.front().time,
                 .last_time = head_.marks.back().time}};
    Bytes head;
    head_.write(head);
    std::vector<ByteSpan> parts{head};
    parts.insert(parts.end(), body.begin(), body.end());
    compress_parts(parts, Effort::quick, chunk.payload);
    return chunk;
}

} // namespace memsample
