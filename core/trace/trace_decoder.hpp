#pragma once

#include "model/sample.hpp"
#include "trace/address_decoder.hpp"
#include "trace/path_grammar.hpp"
#include "trace/trace_head.hpp"

namespace memsample {

/// A trace's chunk as its head and what follows. It lasts until this thread's next decompression.
ByteSpan unpack_trace(ByteSpan payload, std::size_t rows);

/// Reads one chunk of a trace, in batches of at most max_chunk_rows. Anything can throw FormatError.
class TraceDecoder {
public:
    TraceDecoder(ByteSpan payload, std::size_t rows);
    TraceDecoder(const TraceDecoder&) = delete;
    TraceDecoder& operator=(const TraceDecoder&) = delete;

    const TraceHead& head() const { return head_; }

    /// Fills the address and `fields`, as a chunk of samples would, and returns the number of rows; 0 at the end.
    /// The sites that have localities get address 0.
    std::size_t next(FieldSet fields, SampleColumns& columns);
    /// Of the last batch: where it starts in the chunk, and each row's site among the head's.
    std::size_t first_row() const { return first_row_; }
    std::span<const std::uint32_t> numbers() const { return numbers_; }

private:
    void decode_rows(Column& addresses);
    void find_times(Column& times);
    void find_regions(const Column& addresses, Column& regions);

    Bytes bytes_;
    std::size_t rows_;
    TraceHead head_;
    PathDecoder paths_;
    AddressDecoder addresses_;
    PathDecoder::Loop loop_;
    std::size_t first_row_ = 0;
    std::vector<std::uint32_t> numbers_;
    RegionLookup regions_;
    std::size_t next_placement_ = 0;
    std::vector<std::uint32_t> region_hints_; ///< by number
};

} // namespace memsample
