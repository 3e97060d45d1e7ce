#pragma once

#include "model/excerpt.hpp"
#include "model/message.hpp"
#include "model/tables.hpp"
#include "store/chunk_reader.hpp"
#include "store/translation.hpp"

#include <map>
#include <mutex>

namespace memsample {

/// A chunk of a session, with its times and streams as the session has them.
struct StoredChunk : ChunkEntry {
    std::uint32_t file = 0; ///< the place of its file among the session's
};

/// One of the files of a joined session. Its rows stay where they are.
struct JoinedFile {
    std::filesystem::path path;
    File file; ///< It may be closed, as a run can have more files than a process may hold open.
    std::uint64_t size = 0;
    std::size_t part = 0;       ///< its place in Tables::parts
    std::uint32_t recorder = 0; ///< equal for the files of one rotation
    Translation to;
    std::vector<ChunkEntry> chunks; ///< those that are read on demand, as the file has them
};

/// An open session: one file, or the files of one run. Its tables are in memory. Any thread may read its chunks.
class Session {
public:
    Session(File file, const std::string& name, const Job& job = {});
    Session(Tables tables, std::vector<JoinedFile> files);

    const Tables& tables() const { return tables_; }
    std::uint64_t start_time() const { return start_time_; }
    std::uint64_t end_time() const { return end_time_; }

    /// Only for a session that is not joined.
    const ChunkReader& file() const { return reader_.value(); }
    /// Of all its files.
    std::uint64_t file_bytes() const;
    /// Empty unless it is joined.
    const std::vector<JoinedFile>& joined_files() const { return files_; }

    /// File by file, and in the order of writing.
    const std::vector<StoredChunk>& sample_chunks() const { return sample_chunks_; }
    /// As the chunks claim, damaged ones included.
    std::uint64_t sample_count() const { return sample_count_; }
    /// Throws FormatError if the chunk is damaged, or its file is gone.
    Bytes read_payload(const StoredChunk& chunk) const;
    /// Null where the ids and times in the payload are the session's already.
    const Translation* translation_of(const StoredChunk& chunk) const;

    const std::vector<StoredChunk>& heap_chunks() const { return heap_chunks_; }
    /// In time order within each thread; none if the chunk is damaged.
    std::vector<HeapEvent> read_heap_events(const StoredChunk& chunk) const;

    const std::vector<StoredChunk>& message_chunks() const { return message_chunks_; }
    /// With every id within its table; none if the chunk is damaged.
    std::vector<Message> read_messages(const StoredChunk& chunk) const;

    const std::vector<StoredChunk>& excerpt_chunks() const { return excerpt_chunks_; }
    /// Likewise.
    std::vector<ExcerptRow> read_excerpts(const StoredChunk& chunk) const;

    /// What is known to be missing from the files; empty if they are whole. Reading chunks can add to it.
    std::vector<std::string> warnings() const;
    void note_damage(const StoredChunk& chunk) const;
    bool is_damaged(const StoredChunk& chunk) const;
    /// Tests the checksums that opening leaves until the rows are read, so that the warnings don't depend on which
    /// view is asked for. The files of a joined session have been tested.
    void check_chunks(const Job& job) const;

private:
    /// False for a chunk that holds a table.
    bool list_chunk(const StoredChunk& chunk);
    void find_start_and_end();
    template <class Record> std::vector<Record> read_records(const StoredChunk& chunk) const;

    // In session_warnings.cpp.
    std::vector<std::string> warnings_of_one_file() const;
    std::vector<std::string> warnings_of_parts() const;

    std::optional<ChunkReader> reader_;
    std::vector<JoinedFile> files_;
    Tables tables_;
    std::vector<StoredChunk> sample_chunks_;
    std::vector<StoredChunk> heap_chunks_;
    std::vector<StoredChunk> message_chunks_;
    std::vector<StoredChunk> excerpt_chunks_;
    std::uint64_t sample_count_ = 0;
    std::uint64_t start_time_ = 0;
    std::uint64_t end_time_ = 0;

    mutable std::mutex damage_mutex_;
    mutable std::map<std::pair<std::uint32_t, std::uint64_t>, StoredChunk> damaged_; ///< by file and offset
};

} // namespace memsample
