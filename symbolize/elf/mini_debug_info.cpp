#include "elf/mini_debug_info.hpp"

#include <lzma.h>

#include <algorithm>

namespace memsample {
namespace {

/// Empty on any failure.
Bytes unpack_xz(ByteSpan packed, std::size_t most_bytes) {
    // This is twice what `xz -9` asks of a decoder.
    constexpr std::uint64_t most_decoder_memory = 130 * mib;
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
    lzma_ret status = lzma_stream_decoder(&stream, most_decoder_memory, 0);
    stream.next_in = packed.data();
    stream.avail_in = packed.size();
    Bytes bytes;
    while (status == LZMA_OK && stream.total_out < most_bytes) {
        bytes.resize(std::min<std::size_t>(std::max(2 * stream.total_out, 4 * packed.size()), most_bytes));
        stream.next_out = bytes.data() + stream.total_out;
        stream.avail_out = bytes.size() - stream.total_out;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    if (status != LZMA_STREAM_END) {
        return {};
    }
    bytes.resize(stream.total_out);
    return bytes;
}

} // namespace

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& elf, std::size_t most_bytes) {
    const ByteSpan packed = elf.contents(".gnu_debugdata");
    return packed.empty() ? nullptr : ElfFile::from_image(unpack_xz(packed, most_bytes));
}

} // namespace memsample
