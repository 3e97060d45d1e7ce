#include "import/importer.hpp"
#include "read_everything.hpp"

#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace memsample;
    File session = test::file_with({});
    try {
        const Job job;
        PerfReader reader(test::file_with({data, size}), "input", job);
        import_perf_data(reader, File(::dup(session.descriptor())), {}, 0, job);
    } catch (const Error&) {
        return 0;
    }
    if (size % 8 == 0) {
        test::read_everything(std::move(session));
    }
    return 0;
}
