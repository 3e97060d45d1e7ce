#include "read_everything.hpp"

namespace memsample::test {
namespace {

/// The input with its checksums put right. Otherwise nearly every mutation would end at one.
Bytes with_checksums_mended(ByteSpan input) {
    Bytes bytes(input.begin(), input.end());
    const std::string_view magic(chunk_magic.data(), chunk_magic.size());
    for (auto at = as_text(input).find(magic); at < input.size() && at + chunk_header_size <= input.size();
         at = as_text(input).find(magic, at + 1)) {
        ByteReader header(input.subspan(at + magic.size()));
        const ChunkEntry entry{at,
                               header.read<ChunkKind>(""),
                               header.u32(""),
                               header.u32(""),
                               header.u32(""),
                               header.u64(""),
                               header.u64("")};
        if (const ByteSpan rest = input.subspan(at + chunk_header_size); entry.payload_size <= rest.size()) {
            const Bytes chunk = frame_chunk(entry, rest.first(entry.payload_size));
            std::memcpy(bytes.data() + at, chunk.data(), chunk_header_size);
        }
    }
    return bytes;
}

} // namespace
} // namespace memsample::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace memsample::test;
    read_everything(size % 16 == 0 ? file_with({data, size}) : file_with(with_checksums_mended({data, size})));
    return 0;
}
