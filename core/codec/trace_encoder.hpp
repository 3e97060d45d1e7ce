#pragma once

#include "codec/chunk_encoder.hpp"

namespace memsample {

/// Encodes a chunk by its paths and addresses. It takes any rows, and so serves for the traces that are cut down or
/// reduced. It only collects them, and `finish` does the work.
class TraceEncoder : public ChunkEncoder {
public:
    using ChunkEncoder::ChunkEncoder;

    void add(std::uint32_t number, std::uint64_t address) {
        numbers_.push_back(number);
        addresses_.push_back(address);
        count_rows(1);
    }
    void reserve(std::size_t rows) {
        numbers_.reserve(rows);
        addresses_.reserve(rows);
    }

    /// Needs a row and a mark, and ends the encoder's use.
    Chunk finish();

private:
    std::vector<std::uint32_t> numbers_;
    std::vector<std::uint64_t> addresses_;
};

} // namespace memsample
