#pragma once

#include "store/format.hpp"
#include "support/file.hpp"
#include "support/job.hpp"

namespace memsample {

/// Finds the chunks of a session file: through its index, or else by walking it.
class ChunkReader {
public:
    /// Throws if the file is not a session, or is of a newer format. `name` is for messages.
    ChunkReader(File file, const std::string& name, const Job& job);

    /// The chunks with data, in file order.
    const std::vector<ChunkEntry>& chunks() const { return chunks_; }
    /// Throws FormatError if the chunk is damaged. Any thread may call it.
    Bytes read_payload(const ChunkEntry& entry) const;

    CutReason cut() const { return cut_; }
    std::uint64_t file_size() const { return size_; }
    /// Bytes that belong to no intact chunk, found while walking.
    std::uint64_t skipped_bytes() const { return skipped_bytes_; }

private:
    void read_index();
    void walk(const Job& job);
    std::optional<ChunkEntry> header_at(std::uint64_t offset) const;
    std::uint64_t next_header(std::uint64_t offset, const Job& job) const;

    File file_;
    std::uint64_t size_;
    CutReason cut_ = CutReason::none;
    std::vector<ChunkEntry> chunks_;
    std::uint64_t skipped_bytes_ = 0;
};

/// Throws FormatError if the chunk is damaged.
Bytes read_payload(const File& file, const ChunkEntry& entry);

} // namespace memsample
