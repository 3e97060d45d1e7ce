#pragma once

// The last stage of every column: integers or text into one zstd frame, and back.

#include "model/sample.hpp"
#include "support/bytes.hpp"

#include <string>

namespace memsample {

/// The values are zstd's levels.
enum class Effort : std::uint8_t { quick = 1, usual = 5 };

/// One frame, in which each part gets a Huffman table of its own.
void compress_parts(std::span<const ByteSpan> parts, Effort effort, Bytes& out);
/// The result lasts until this thread's next call.
ByteSpan decompress(ByteSpan frame, std::size_t limit);
/// At most the first `size` bytes, for the work of the first block alone.
Bytes decompress_start(ByteSpan frame, std::size_t size);

void pack_integers(std::span<const std::uint64_t> values, Bytes& out);
void unpack_integers(ByteSpan packed, std::size_t count, Column& values);

/// About how many bits a value would take once packed. Cheap enough to compare encodings with.
double packed_bits_per_value(std::span<const std::uint64_t> values);

void pack_texts(const std::vector<std::string>& texts, Bytes& out);
std::vector<std::string> unpack_texts(ByteSpan packed, std::size_t count);

} // namespace memsample
