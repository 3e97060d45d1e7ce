#pragma once

// The container of a session file, as docs/file-format.md specifies it.

#include "support/bytes.hpp"
#include "support/units.hpp"

#include <array>
#include <optional>

namespace memsample {

inline constexpr std::string_view session_extension = ".msample";
inline constexpr std::array<char, 8> file_magic{'\x89', 'M', 'S', 'A', 'M', 'P', 'L', '\n'};
inline constexpr std::uint32_t format_version = 3;
inline constexpr std::array<char, 4> chunk_magic{'\xc7', 'M', 'S', 'C'};

inline constexpr std::size_t max_chunk_rows = 65536;
inline constexpr std::size_t max_trace_rows = 1 << 20;
inline constexpr std::size_t max_payload_bytes = 32 * mib;
inline constexpr std::size_t max_text_column_bytes = 8 * mib;

/// Whether a file that starts so is a perf.data, even one that can't be imported.
inline bool looks_like_perf_data(ByteSpan start) {
    return as_text(start).starts_with("PERFILE2") || as_text(start).starts_with("2ELIFREP") ||
           as_text(start).starts_with("PERFFILE");
}

/// Why writing stopped early. It sits in the header, which can be rewritten even on a full disk.
enum class CutReason : std::uint32_t { none, size_limit, write_error };

struct FileHeader {
    std::array<char, 8> magic = file_magic;
    std::uint32_t version = format_version;
    CutReason cut = CutReason::none;
};
static_assert(sizeof(FileHeader) == 16);

enum class ChunkKind : std::uint32_t {
    index = 1,
    trailer,
    samples,
    run,
    ending,
    caches,
    notes,
    streams,
    gaps,
    processes,
    threads,
    modules,
    regions,
    sites,
    calls,
    texts,
    frames,
    variables,
    counters,
    trials,
    bursts,
    patterns,
    untraced,
    accesses,
    heap_setup,
    heap_events,
    neighbours,
    block_owners,
    residencies,
    types,
    members,
    site_types,
    usages,
    phase_marks,
    detail_windows,
    parts,
    messages,
    block_descriptions,
    tlbs,
    calibration,
    loop_shapes,
    experiments,
    timed_pairs,
    touched_pages,
    excerpts,
    agreed_windows,
};

constexpr bool holds_samples(ChunkKind kind) {
    return kind == ChunkKind::samples || kind == ChunkKind::accesses;
}

/// These may have more rows than memory would hold. All other kinds are read when a session is opened.
constexpr bool is_read_on_demand(ChunkKind kind) {
    return holds_samples(kind) || kind == ChunkKind::heap_events || kind == ChunkKind::messages ||
           kind == ChunkKind::excerpts;
}

constexpr std::size_t max_rows_of(ChunkKind kind) {
    return kind == ChunkKind::accesses ? max_trace_rows : max_chunk_rows;
}

/// Where a chunk is, and what a query needs to know to skip it.
struct ChunkEntry {
    std::uint64_t offset = 0;
    ChunkKind kind{};
    std::uint32_t rows = 0;
    std::uint32_t payload_size = 0;
    std::uint32_t streams = 0; ///< bit `id % 32` for each stream with samples here
    std::uint64_t first_time = 0;
    std::uint64_t last_time = 0;
};

/// One that is not in a file yet.
struct Chunk {
    ChunkEntry entry;
    Bytes payload;
};

constexpr std::uint32_t stream_bit(std::uint64_t stream) {
    return 1U << stream % 32;
}

inline constexpr std::size_t chunk_header_size = 44;
inline constexpr std::size_t trailer_size = chunk_header_size + sizeof(std::uint64_t);

/// The header, with both checksums, followed by the payload.
Bytes frame_chunk(const ChunkEntry& entry, ByteSpan payload);
/// The header at the start of `bytes`, if it is intact and within the limits.
std::optional<ChunkEntry> parse_chunk_header(ByteSpan bytes, std::uint64_t offset);
/// Whether a whole chunk's payload matches the checksum in its header.
bool payload_is_intact(ByteSpan chunk);

} // namespace memsample
