#pragma once

#include "codec/address_decoder.hpp"
#include "codec/block_decoder.hpp"
#include "codec/path_grammar.hpp"
#include "codec/trace_head.hpp"

#include <optional>

namespace memsample {

/// Whose accesses a chunk of a trace holds.
struct TraceOwner {
    Id stream = 0;
    Id thread = 0;
};

/// Decompresses only the start of the chunk. Throws FormatError.
TraceOwner owner_of_trace(ByteSpan payload);

/// Reads one chunk of a trace, in either encoding. Anything can throw FormatError.
class TraceDecoder {
public:
    /// So many rows are best decoded at once, as a loop's addresses are written out of order.
    static constexpr std::size_t step_rows = 8 * max_path_length;

    TraceDecoder(ByteSpan payload, std::size_t rows);
    TraceDecoder(const TraceDecoder&) = delete;
    TraceDecoder& operator=(const TraceDecoder&) = delete;

    const TraceHead& head() const { return head_; }

    /// Writes up to `step_rows` further rows, and returns their number; 0 at the end. Each has its site's number among
    /// the head's, and its address. The sites that have localities get address 0.
    std::size_t next(std::uint32_t* numbers, std::uint64_t* addresses);

private:
    std::size_t follow_paths(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses);

    Bytes bytes_;
    std::size_t rows_left_;
    TraceHead head_;
    std::optional<BlockDecoder> blocks_;

    // These are for a chunk that is encoded by paths.
    PathDecoder paths_;
    AddressDecoder addresses_;
    PathDecoder::Loop loop_;
};

} // namespace memsample
