#pragma once

// The last stage of every column: integers or text into one zstd frame, and back.

#include "model/sample.hpp"
#include "support/bytes.hpp"

#include <string>

namespace memsample {

void pack_integers(std::span<const std::uint64_t> values, Bytes& out);
void unpack_integers(ByteSpan packed, std::size_t count, Column& values);

/// About how many bits a value would take once packed. Cheap enough to compare encodings with.
double packed_bits_per_value(std::span<const std::uint64_t> values);

void pack_texts(const std::vector<std::string>& texts, Bytes& out);
std::vector<std::string> unpack_texts(ByteSpan packed, std::size_t count);

} // namespace memsample
