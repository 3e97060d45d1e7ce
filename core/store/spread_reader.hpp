#pragma once

#include "store/sample_reader.hpp"

namespace memsample {

/// Reads a list of chunks: all of them, or about so many rows from all over it.
class SpreadReader {
public:
    static constexpr std::uint64_t all_rows = UINT64_MAX;

    SpreadReader(const Session& session, FieldSet fields, std::vector<ChunkEntry> chunks, std::uint64_t most_rows,
                 const Job& job, std::uint64_t seed = default_seed);

    /// As SampleReader::next, but 0 only at the end of the last chunk.
    std::size_t next(SampleColumns& columns);

    const SampleReader& chunk() const { return reader_; }
    std::size_t chunk_count() const { return chunks_.size(); }
    bool leaves_rows_out() const { return leaves_rows_out_; }

private:
    SampleReader reader_;
    std::vector<ChunkEntry> chunks_;
    const Job& job_;
    bool leaves_rows_out_ = false;
    std::uint64_t rows_a_chunk_ = all_rows;
    std::uint64_t rows_left_ = all_rows;
    std::uint64_t rows_of_chunk_ = 0;
    std::size_t next_chunk_ = 0;
};

} // namespace memsample
