#pragma once

#include "import/perf_metadata.hpp"
#include "perf/record_decoder.hpp"
#include "support/file.hpp"
#include "support/job.hpp"

#include <memory>

struct ZSTD_DCtx_s;

namespace memsample {

/// Reads the perf.data container, in file or pipe mode, and hands out the kernel's records.
/// perf's own records, which describe events and the machine, are absorbed on the way.
class PerfReader {
public:
    /// `input` may be a pipe. Throws if it isn't a perf.data that can be read. `name` is for messages.
    PerfReader(File input, const std::string& name, const Job& job);

    /// The next record of the kernel, or the end of one of perf's rounds. It lasts until the next
    /// call, and is empty at the end of the data or where damage makes the rest unreadable.
    ByteSpan next();
    static bool ends_round(ByteSpan record);

    /// In pipe mode these grow as records are read.
    const RecordDecoder& decoder() const { return decoder_; }
    const PerfMetadata& metadata() const { return metadata_; }

    const std::vector<std::string>& notes() const { return notes_; }
    /// False if data was cut off or damaged.
    bool is_whole() const { return is_whole_; }

private:
    void read_file_header(const std::string& name);
    void read_features(std::uint64_t table_offset, ByteSpan bitmap);
    Bytes read_section(ByteReader& location, const char* what) const;
    void add_event(ByteSpan attr, ByteSpan ids);

    /// Makes `size` bytes of the data available at the front of `pending_`, if there are so many.
    bool fill(std::size_t size);
    void skip(std::uint64_t size);
    ByteSpan next_stored();
    ByteSpan next_unpacked();
    void absorb(ByteSpan record);
    void follow_rounds(std::uint32_t record_type);
    void note(std::string text);

    File input_;
    const Job& job_;
    std::uint64_t input_size_ = 0;
    std::uint64_t data_left_ = UINT64_MAX; ///< not yet read from the input
    std::uint64_t bytes_read_ = 0;
    Bytes buffer_;
    ByteSpan pending_;

    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;
    ByteSpan packed_; ///< what is left of the current compressed record
    bool zstd_has_more_ = false;
    Bytes unpacked_buffer_;
    ByteSpan unpacked_;

    RecordDecoder decoder_;
    PerfMetadata metadata_;
    std::vector<std::string> notes_;
    bool is_whole_ = true;
    bool has_ended_ = false;
    bool is_pipe_mode_ = false;
    bool has_rounds_ = false;      ///< this perf marks the end of each round
    bool is_within_round_ = false; ///< samples have come since the last mark
    bool was_reordered_ = false;   ///< by `perf inject`, which moves samples past the marks
};

} // namespace memsample
