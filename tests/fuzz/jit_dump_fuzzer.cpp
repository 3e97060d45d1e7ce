#include "names/jit_dump.hpp"

#include <sys/mman.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace memsample;
    const ByteSpan bytes(data, size);
    const auto file = std::make_shared<const File>(::memfd_create("jitdump", MFD_CLOEXEC));
    JitDump dump(file, size % 4 != 0);
    // The file grows between two reads, as a running program's does.
    for (const std::size_t length : {size / 2, size}) {
        file->write_at(0, bytes.first(length));
        dump.refresh();
    }
    // The addresses and times that it knows are among the input's own words.
    constexpr std::size_t most_lookups = 512;
    for (std::size_t offset = 0; offset + sizeof(std::uint64_t) <= std::min(size, most_lookups); ++offset) {
        const std::uint64_t word = ByteReader(bytes.subspan(offset)).u64("word");
        dump.frame_of({word, UINT64_MAX, Bytes(offset % 3)}, offset % 2 == 0);
        dump.frame_of({word + 1, 0}, true);
    }
    return 0;
}
