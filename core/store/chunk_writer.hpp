#pragma once

#include "store/format.hpp"
#include "support/file.hpp"

#include <limits>

namespace memsample {

inline constexpr std::uint64_t no_size_limit = std::numeric_limits<std::uint64_t>::max();
inline constexpr std::uint64_t min_size_limit = 4 * kib;

/// Appends whole chunks to a file and indexes them. It never throws for lack of room: it marks
/// the file as cut, and refuses what doesn't fit.
class ChunkWriter {
public:
    /// Starts a new file. Throws if not even the header can be written.
    ChunkWriter(File file, std::uint64_t size_limit);
    /// Continues a file whose chunks are `existing`.
    ChunkWriter(File file, std::vector<ChunkEntry> existing);

    /// Fills in the entry's offset and size. False if there is no room.
    bool append(ChunkEntry entry, ByteSpan payload);
    /// Writes the index and the trailer.
    void close();

    void mark_cut(CutReason reason);
    CutReason cut() const { return cut_; }
    /// The errno of the first write that failed.
    int write_error() const { return write_error_; }
    std::uint64_t size() const { return size_; }

private:
    std::uint64_t room_for(ChunkKind kind) const;
    bool write(ChunkEntry& entry, ByteSpan payload);
    bool write_index();

    File file_;
    std::uint64_t size_limit_ = no_size_limit;
    std::uint64_t size_ = 0;
    std::vector<ChunkEntry> unindexed_; ///< after the first index chunk, starts with the last one
    CutReason cut_ = CutReason::none;
    int write_error_ = 0;
};

} // namespace memsample
