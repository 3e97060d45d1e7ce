#include "codec/trace_decoder.hpp"

#include "store/format.hpp"
#include "store/packing.hpp"

#include <algorithm>

namespace memsample {

TraceOwner owner_of_trace(ByteSpan payload) {
    constexpr std::size_t two_varints = 20;
    const Bytes start = decompress_start(payload, two_varints);
    ByteReader reader(start);
    return {static_cast<Id>(reader.varint("stream")), static_cast<Id>(reader.varint("thread"))};
}

TraceDecoder::TraceDecoder(ByteSpan payload, std::size_t rows) : rows_left_(rows) {
    constexpr std::size_t most_bytes_a_row = 64;
    append_bytes(bytes_, decompress(payload, mib + most_bytes_a_row * rows));
    ByteReader reader(bytes_);
    head_ = TraceHead::read(reader, rows);
    if (ByteReader behind = reader; behind.varint("encoding") == 0) {
        blocks_.emplace(behind, head_.sites.size(), rows);
        return;
    }
    std::array<std::uint64_t, 4> sizes{};
    std::ranges::generate(sizes, [&] { return reader.varint("the size of a trace's paths"); });
    std::array<ByteSpan, 4> parts;
    std::ranges::transform(sizes, parts.begin(), [&](std::uint64_t size) { return reader.take(size, "paths"); });
    paths_ = PathDecoder(parts, head_.sites.size(), rows);
    addresses_ = AddressDecoder(reader, head_.sites.size());
}

std::size_t TraceDecoder::next(std::uint32_t* numbers, std::uint64_t* addresses) {
    const std::size_t room = std::min(step_rows, rows_left_);
    const std::size_t rows =
        blocks_ ? blocks_->decode(room, numbers, addresses) : follow_paths(room, numbers, addresses);
    rows_left_ -= rows;
    return rows;
}

std::size_t TraceDecoder::follow_paths(std::size_t room, std::uint32_t* numbers, std::uint64_t* addresses) {
    std::size_t row = 0;
    while (row < room) {
        if (loop_.passes == 0) {
            loop_ = paths_.next();
        }
        const std::size_t length = loop_.path.size();
        const std::size_t passes = loop_.passes * length <= room - row ? loop_.passes : (room - row) / length;
        if (passes == 0) {
            break;
        }
        addresses_.decode(loop_.path, passes, numbers + row, addresses + row);
        row += passes * length;
        loop_.passes -= passes;
    }
    return row;
}

} // namespace memsample
