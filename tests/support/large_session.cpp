#include "support/large_session.hpp"

namespace memsample::test {

void write_large_session(SessionBuilder& builder, std::uint64_t samples) {
    std::vector<SessionBuilder::Work> works;
    for (std::uint64_t index = 0; index < 60; ++index) {
        works.push_back(builder.work(fmt::format("f{}", index), (index + 1) << 32, 4 * kib << index % 20));
    }
    for (std::uint64_t step = 0; step < samples / 5; ++step) {
        builder.perform(works[step / 1'000'000 % 3 * 20 + step % 20], 50 * microsecond, 10 * microsecond);
    }
    builder.finish();
}

} // namespace memsample::test
