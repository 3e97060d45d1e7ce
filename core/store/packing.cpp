#include "store/packing.hpp"

#include "store/format.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <cmath>
#include <memory>
#include <numeric>

namespace memsample {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

std::size_t byte_length(std::uint64_t value) {
    return (static_cast<std::size_t>(std::bit_width(value)) + 7) / 8;
}

/// Part 0 has each value's length in bytes; part k has byte k - 1 of the values that reach it.
std::array<Bytes, word_bytes + 1> split_into_planes(std::span<const std::uint64_t> values) {
    std::array<Bytes, word_bytes + 1> planes;
    for (std::uint64_t value : values) {
        planes[0].push_back(static_cast<std::uint8_t>(byte_length(value)));
        for (std::size_t plane = 1; value != 0; value >>= 8, ++plane) {
            planes[plane].push_back(static_cast<std::uint8_t>(value));
        }
    }
    return planes;
}

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;

Compressor make_compressor() {
    Compressor context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) {
        throw std::bad_alloc();
    }
    return context;
}

ZSTD_DCtx* decompressor() {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) {
        throw std::bad_alloc();
    }
    return context.get();
}

} // namespace

void compress_parts(std::span<const ByteSpan> parts, Effort effort, Bytes& out) {
    thread_local const Compressor context = make_compressor();
    constexpr std::size_t worth_a_block = 48;
    std::size_t total = 0;
    for (const ByteSpan part : parts) {
        total += part.size();
    }
    // A failure may have left it in the middle of a frame.
    ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, static_cast<int>(effort));
    ZSTD_CCtx_setPledgedSrcSize(context.get(), total);
    const std::size_t start = out.size();
    out.resize(start + ZSTD_compressBound(total) + 16 * parts.size());
    ZSTD_outBuffer output{out.data(), out.size(), start};
    for (const ByteSpan part : parts) {
        ZSTD_inBuffer input{part.data(), part.size(), 0};
        total -= part.size();
        const auto before_the_end = part.size() >= worth_a_block ? ZSTD_e_flush : ZSTD_e_continue;
        const auto mode = total == 0 ? ZSTD_e_end : before_the_end;
        const std::size_t result = ZSTD_compressStream2(context.get(), &output, &input, mode);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
            throw std::bad_alloc();
        }
        if (ZSTD_isError(result) != 0) {
            throw Error("cannot compress a column: {}", ZSTD_getErrorName(result));
        }
        if (total == 0) {
            break;
        }
    }
    out.resize(output.pos);
}

ByteSpan decompress(ByteSpan frame, std::size_t limit) {
    thread_local Bytes buffer;
    const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > limit) {
        throw FormatError("a column claims more than the {} bytes that it may hold", limit);
    }
    buffer.resize(std::max<std::size_t>(buffer.size(), size));
    if (ZSTD_decompressDCtx(decompressor(), buffer.data(), size, frame.data(), frame.size()) != size) {
        throw FormatError("a column does not decompress");
    }
    return {buffer.data(), size};
}

Bytes decompress_start(ByteSpan frame, std::size_t size) {
    Bytes start(size);
    ZSTD_inBuffer input{frame.data(), frame.size(), 0};
    ZSTD_outBuffer output{start.data(), start.size(), 0};
    ZSTD_DCtx_reset(decompressor(), ZSTD_reset_session_only);
    if (ZSTD_isError(ZSTD_decompressStream(decompressor(), &output, &input)) != 0) {
        throw FormatError("a chunk does not decompress");
    }
    start.resize(output.pos);
    return start;
}

void pack_integers(std::span<const std::uint64_t> values, Bytes& out) {
    const auto planes = split_into_planes(values);
    compress_parts(std::vector<ByteSpan>(planes.begin(), planes.end()), Effort::usual, out);
}

void unpack_integers(ByteSpan packed, std::size_t count, Column& values) {
    ByteReader reader(decompress(packed, count * (word_bytes + 1)));
    const ByteSpan lengths = reader.take(count, "value lengths");
    values.assign(count, 0);
    // The rows that still have bytes to come, thinned without branches from one plane to the next.
    thread_local std::vector<std::uint32_t> live_rows;
    live_rows.resize(count);
    std::uint32_t* const rows = live_rows.data();
    std::size_t live = 0;
    for (std::uint32_t row = 0; row < count; ++row) {
        rows[live] = row;
        live += lengths[row] > 0 ? 1 : 0;
    }
    for (unsigned plane = 0; plane < word_bytes && live > 0; ++plane) {
        const ByteSpan bytes = reader.take(live, "value bytes");
        live = 0;
        for (std::size_t index = 0; index < bytes.size(); ++index) {
            const std::uint32_t row = rows[index];
            values[row] |= std::uint64_t{bytes[index]} << 8 * plane;
            rows[live] = row;
            live += lengths[row] > plane + 1 ? 1 : 0;
        }
    }
    if (live > 0 || !reader.empty()) {
        throw FormatError("a column's lengths don't match its bytes");
    }
}

double packed_bits_per_value(std::span<const std::uint64_t> values) {
    constexpr double table_bits_per_symbol = 4;
    double bits = 0;
    for (const Bytes& plane : split_into_planes(values)) {
        if (plane.empty()) {
            break;
        }
        std::array<std::uint32_t, 256> counts{};
        for (const std::uint8_t byte : plane) {
            ++counts[byte];
        }
        for (const std::uint32_t count : counts) {
            bits += count == 0 ? 0 : table_bits_per_symbol - count * std::log2(ratio(count, plane.size()));
        }
    }
    return ratio(bits, values.size());
}

void pack_texts(const std::vector<std::string>& texts, Bytes& out) {
    std::array<Bytes, 2> parts;
    for (const std::string& text : texts) {
        append_varint(parts[0], text.size());
        append_bytes(parts[1], as_bytes(text));
    }
    compress_parts(std::vector<ByteSpan>(parts.begin(), parts.end()), Effort::usual, out);
}

std::vector<std::string> unpack_texts(ByteSpan packed, std::size_t count) {
    ByteReader reader(decompress(packed, max_text_column_bytes));
    Column sizes(count);
    for (std::uint64_t& size : sizes) {
        size = reader.varint("text length");
    }
    std::vector<std::string> texts;
    texts.reserve(count);
    for (const std::uint64_t size : sizes) {
        texts.emplace_back(as_text(reader.take(size, "text")));
    }
    return texts;
}

} // namespace memsample
