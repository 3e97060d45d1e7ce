#include "store/format.hpp"

#include <xxhash.h>

namespace memsample {
namespace {

constexpr std::size_t payload_checksum_at = 36;
constexpr std::size_t header_checksum_at = 40;

std::uint32_t checksum(ByteSpan bytes) {
    return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

} // namespace

Bytes frame_chunk(const ChunkEntry& entry, ByteSpan payload) {
    Bytes chunk;
    append_value(chunk, chunk_magic);
    append_value(chunk, entry.kind);
    append_value(chunk, entry.rows);
    append_value(chunk, static_cast<std::uint32_t>(payload.size()));
    append_value(chunk, entry.streams);
    append_value(chunk, entry.first_time);
    append_value(chunk, entry.last_time);
    append_value(chunk, checksum(payload));
    append_value(chunk, checksum(chunk));
    append_bytes(chunk, payload);
    return chunk;
}

std::optional<ChunkEntry> parse_chunk_header(ByteSpan bytes, std::uint64_t offset) {
    ByteReader reader(bytes);
    if (bytes.size() < chunk_header_size || reader.read<std::array<char, 4>>("magic") != chunk_magic) {
        return std::nullopt;
    }
    const ChunkEntry entry{offset,
                           reader.read<ChunkKind>("kind"),
                           reader.u32("rows"),
                           reader.u32("payload size"),
                           reader.u32("streams"),
                           reader.u64("first time"),
                           reader.u64("last time")};
    reader.u32("payload checksum");
    if (reader.u32("header checksum") != checksum(bytes.first(header_checksum_at)) ||
        entry.rows > max_rows_of(entry.kind) || entry.payload_size > max_payload_bytes) {
        return std::nullopt;
    }
    return entry;
}

bool payload_is_intact(ByteSpan chunk) {
    return ByteReader(chunk.subspan(payload_checksum_at)).u32("payload checksum") ==
           checksum(chunk.subspan(chunk_header_size));
}

} // namespace memsample
