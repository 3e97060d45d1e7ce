// The input is a trace's chunk before zstd, which mutations would otherwise seldom get past.

#include "read_everything.hpp"
#include "store/packing.hpp"
#include "store/session_writer.hpp"

#include <unistd.h>

namespace memsample::test {
namespace {

File session_around(ByteSpan plain, std::uint32_t rows, Reduction reduction) {
    constexpr Id count = 40;
    File file = file_with({});
    SessionWriter writer(ChunkWriter(File(::dup(file.descriptor())), no_size_limit));
    writer.add(Stream{.id = 2, .source = Source::trace, .unit = Unit::accesses, .reduction = reduction});
    writer.add(DetailWindow{.id = 1, .stream = 2, .thread = 1, .rows = 100, .stands_for = 1050, .unseen = 1});
    writer.add(Module{.id = 1, .path = "a"});
    for (Id id = 1; id <= count; ++id) {
        writer.add(Site{.id = id,
                        .module = 1,
                        .offset = id / 4 + 1,
                        .into_function = 1,
                        .kind = AccessKind::load,
                        .size = static_cast<std::uint16_t>(id * 3),
                        .role = static_cast<SiteRole>(id % 4)});
    }
    // A short run: the search for periods in a long one takes a second under the fuzzer, whatever the input.
    Chunk chunk{{.kind = ChunkKind::accesses, .rows = rows, .streams = stream_bit(2), .last_time = second / 50}};
    compress_parts(std::array{plain}, Effort::quick, chunk.payload);
    writer.add(chunk);
    writer.add(chunk);
    writer.close();
    return file;
}

} // namespace
} // namespace memsample::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace memsample;
    if (ByteReader reader({data, size}); size > 3) {
        const auto reduction = static_cast<Reduction>(reader.read<std::uint8_t>("") % 3);
        const std::uint32_t rows = reader.read<std::uint16_t>("") % 8192;
        test::read_everything(test::session_around(reader.rest(), rows, reduction));
    }
    return 0;
}
