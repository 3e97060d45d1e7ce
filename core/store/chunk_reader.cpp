#include "store/chunk_reader.hpp"

#include "store/schema.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

std::uint64_t end_of(const ChunkEntry& entry) {
    return entry.offset + chunk_header_size + entry.payload_size;
}

/// The chunks that the last index lists, if `walked` ends with an intact one. Their offsets may be out of date.
std::vector<ChunkEntry> listed_by_last_index(const File& file, const std::vector<ChunkEntry>& walked) {
    std::vector<ChunkEntry> listed;
    for (const ChunkEntry& piece : walked) {
        if (piece.kind != ChunkKind::index) {
            continue;
        }
        const auto entries = decode_records<ChunkEntry>(read_payload(file, piece), piece.rows);
        if (entries.empty() || entries.front().kind != ChunkKind::index) {
            listed.clear();
        }
        std::ranges::copy_if(entries, std::back_inserter(listed),
                             [](const ChunkEntry& entry) { return entry.kind != ChunkKind::index; });
        if (listed.size() > walked.size()) {
            throw FormatError("the index lists more chunks than there are");
        }
    }
    read_payload(file, walked.back());
    return listed;
}

/// A chunk that is gone or doubled as a whole breaks no checksum, and only the index can tell of it.
bool index_agrees(const File& file, const std::vector<ChunkEntry>& walked) try {
    const std::vector<ChunkEntry> listed = listed_by_last_index(file, walked);
    std::set<ChunkKind> kinds;
    for (const ChunkEntry& entry : listed) {
        kinds.insert(entry.kind);
    }
    // Another writer may add chunks of its own kinds.
    std::vector<ChunkEntry> found;
    std::ranges::copy_if(walked, std::back_inserter(found),
                         [&](const ChunkEntry& entry) { return kinds.contains(entry.kind); });
    const auto summary = [](const ChunkEntry& entry) {
        return std::tuple(entry.kind, entry.rows, entry.payload_size, entry.first_time, entry.last_time);
    };
    return !listed.empty() && std::ranges::equal(listed, found, {}, summary, summary);
} catch (const FormatError&) {
    return false;
}

} // namespace

ChunkReader::ChunkReader(File file, const std::string& name, const Job& job)
    : file_(std::move(file)), size_(file_.size()) {
    const Bytes start = file_.read_at(0, sizeof(FileHeader));
    if (start.empty()) {
        throw Error("{} is empty", name);
    }
    const bool has_magic = as_text(start).starts_with(std::string_view(file_magic.data(), file_magic.size()));
    if (!has_magic) {
        throw Error("{} is not a memsample session", name);
    }
    if (start.size() < sizeof(FileHeader)) {
        throw Error("{} is truncated within its header, and holds no data", name);
    }
    const auto header = ByteReader(start).read<FileHeader>("file header");
    if (header.version > format_version) {
        throw Error("{} has format version {}, and this memsample reads up to {}; open it with a newer memsample", name,
                    header.version, format_version);
    }
    if (header.version == 0) {
        throw Error("{} has a damaged header", name);
    }
    cut_ = header.cut;
    try {
        read_index();
    } catch (const FormatError&) {
        chunks_.clear();
        walk(job);
    }
}

std::optional<ChunkEntry> ChunkReader::header_at(std::uint64_t offset) const {
    const auto entry = parse_chunk_header(file_.read_at(offset, chunk_header_size), offset);
    return entry && end_of(*entry) <= size_ ? entry : std::nullopt;
}

Bytes ChunkReader::read_payload(const ChunkEntry& entry) const {
    return memsample::read_payload(file_, entry);
}

Bytes read_payload(const File& file, const ChunkEntry& entry) {
    Bytes chunk = file.read_at(entry.offset, chunk_header_size + entry.payload_size);
    const auto header = parse_chunk_header(chunk, entry.offset);
    if (!header || header->kind != entry.kind || header->rows != entry.rows ||
        chunk.size() != chunk_header_size + header->payload_size || !payload_is_intact(chunk)) {
        throw FormatError("the chunk at byte {} fails its checksum", entry.offset);
    }
    chunk.erase(chunk.begin(), chunk.begin() + chunk_header_size);
    return chunk;
}

void ChunkReader::read_index() {
    const auto trailer = size_ >= trailer_size ? header_at(size_ - trailer_size) : std::nullopt;
    if (!trailer || trailer->kind != ChunkKind::trailer) {
        throw FormatError("no trailer");
    }
    const Bytes pointer = read_payload(*trailer);
    std::uint64_t bound = trailer->offset;
    // Pieces point backwards, and so are gathered last row first.
    for (std::uint64_t offset = ByteReader(pointer).u64("index offset"); offset != 0;) {
        const auto piece = offset < bound ? header_at(offset) : std::nullopt;
        if (!piece || piece->kind != ChunkKind::index) {
            throw FormatError("no index at byte {}", offset);
        }
        bound = std::exchange(offset, 0);
        const auto entries = decode_records<ChunkEntry>(read_payload(*piece), piece->rows);
        for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
            if (entry->kind == ChunkKind::index) {
                offset = entry->offset;
                continue;
            }
            const std::uint64_t limit = chunks_.empty() ? size_ : chunks_.back().offset;
            if (entry->offset >= limit || end_of(*entry) > limit || entry->rows > max_rows_of(entry->kind) ||
                entry->payload_size > max_payload_bytes) {
                throw FormatError("the index contradicts itself");
            }
            chunks_.push_back(*entry);
        }
    }
    std::ranges::reverse(chunks_);
}

std::uint64_t ChunkReader::next_header(std::uint64_t offset, const Job& job) const {
    constexpr std::size_t window = 16 * kib;
    const std::string_view magic(chunk_magic.data(), chunk_magic.size());
    for (; offset < size_; offset += window) {
        job.step(offset, size_);
        const Bytes bytes = file_.read_at(offset, window + chunk_header_size);
        for (auto at = as_text(bytes).find(magic); at < window; at = as_text(bytes).find(magic, at + 1)) {
            if (parse_chunk_header(ByteSpan(bytes).subspan(at), offset + at)) {
                return offset + at;
            }
        }
    }
    return size_;
}

void ChunkReader::walk(const Job& job) {
    std::vector<ChunkEntry> walked;
    for (std::uint64_t offset = sizeof(FileHeader); offset < size_;) {
        job.step(offset, size_);
        const auto entry = header_at(offset);
        // Where bytes are missing from a chunk, the next one starts inside what it claims.
        const std::uint64_t next = entry && (end_of(*entry) == size_ || header_at(end_of(*entry)))
                                       ? end_of(*entry)
                                       : next_header(offset + 1, job);
        const bool whole = entry && end_of(*entry) <= next;
        if (whole) {
            walked.push_back(*entry);
        }
        skipped_bytes_ += next - (whole ? end_of(*entry) : offset);
        offset = next;
    }
    if (skipped_bytes_ == 0 && !walked.empty() && walked.back().kind == ChunkKind::trailer &&
        !index_agrees(file_, walked)) {
        skipped_bytes_ = trailer_size;
    }
    std::ranges::copy_if(walked, std::back_inserter(chunks_), [](const ChunkEntry& entry) {
        return entry.kind != ChunkKind::index && entry.kind != ChunkKind::trailer;
    });
}

} // namespace memsample
