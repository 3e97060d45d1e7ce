#pragma once

#include "store/chunk_writer.hpp"
#include "store/schema.hpp"

#include <mutex>

namespace memsample {

struct WrittenTotals {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t burst_samples = 0;
    std::uint64_t accesses = 0; ///< of a trace
    std::uint64_t lost = 0;
    std::uint64_t dropped = 0; ///< samples for which the file had no room
    std::uint64_t file_size = 0;
    CutReason cut = CutReason::none;
    int write_error = 0;
};

/// Gathers rows and writes them as chunks. Any thread may call it.
class SessionWriter {
public:
    explicit SessionWriter(ChunkWriter chunks) : chunks_(std::move(chunks)) {}

    /// A row with the id of an earlier one replaces it.
    template <class Record> void add(Record record) {
        const std::lock_guard lock(mutex_);
        if constexpr (std::is_same_v<Record, Gap>) {
            totals_.lost += record.kind == GapKind::lost ? record.records : 0;
        }
        pending_bytes_ += sizeof record + text_bytes(record);
        std::get<Rows<Record>>(pending_).push_back(std::move(record));
        if (pending_bytes_ >= max_pending_bytes) {
            write_records();
        }
    }
    void add(const Sample& sample);
    void add(const Chunk& accesses);

    void flush();
    /// Flushes, and writes the index. Nothing may be added afterwards.
    void close();
    WrittenTotals totals() const;

private:
    template <class Record> using Rows = std::vector<Record>;
    /// Keeps a chunk of the smallest records within its row limit, and any chunk within its text limit.
    static constexpr std::size_t max_pending_bytes = max_chunk_rows * sizeof(Call);

    void write_records();
    void write_samples(SampleColumns& samples);
    void write_all();
    void mark_cut();

    mutable std::mutex mutex_;
    ChunkWriter chunks_;
    ForAllRecords<Rows> pending_;
    std::size_t pending_bytes_ = 0;
    SampleColumns samples_;
    SampleColumns burst_samples_; ///< apart, as they come late, and views read one kind or the other
    Gap cut_gap_{.kind = GapKind::cut};
    WrittenTotals totals_;
};

} // namespace memsample
