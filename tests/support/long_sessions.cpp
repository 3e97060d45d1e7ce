#include "support/long_sessions.hpp"

#include "codec/trace_encoder.hpp"

namespace memsample::test {

std::uint64_t write_long_samples(SessionBuilder& builder, std::uint64_t samples) {
    const std::array works{builder.work("sweep", 1ULL << 32, 64 * mib), builder.work("gather", 2ULL << 32, 256 * kib),
                           builder.work("chase", 3ULL << 32, 8 * mib)};
    const SessionBuilder::Work counters = builder.work("count", 4ULL << 32, line_bytes);
    const Id store = builder.site({{"count", "/src/count.c", 3}}, AccessKind::store);
    std::mt19937_64 random(1);
    std::uint64_t total = 0;
    for (std::uint64_t index = 0; index < samples; ++index) {
        const SessionBuilder::Work& work = works.at(3 * index / samples);
        const auto thread = static_cast<Id>(1 + index % 2);
        SessionBuilder::Access access{index * microsecond,
                                      work.site,
                                      work.region,
                                      work.address + random() % work.size,
                                      millisecond + random() % 100'000,
                                      thread};
        if (random() % 10 == 0) {
            std::tie(access.site, access.region) = std::pair(store, counters.region);
            access.address = counters.address + std::uint64_t{8} * thread;
        }
        builder.sample(access);
        total += access.weight;
    }
    return total;
}

std::array<Accesses, 2> write_long_trace(SessionBuilder& builder, std::size_t chunks_a_thread, std::size_t chunk_rows) {
    constexpr std::size_t rows_a_mark = 5000;
    constexpr std::uint64_t access_time = 10;
    add_trace_stream(builder);
    const std::array works{builder.work("sweep", 1ULL << 32, 4 * mib), builder.work("gather", 2ULL << 32, 256 * kib)};
    std::array<Accesses, 2> all;
    std::mt19937_64 random(1);
    for (std::size_t chunk = 0; chunk < 2 * chunks_a_thread; ++chunk) {
        Accesses& own = all.at(chunk % 2);
        TraceEncoder encoder(trace_stream, static_cast<Id>(1 + chunk % 2));
        std::array<std::uint32_t, 2> numbers{};
        for (std::size_t index = 0; index < works.size(); ++index) {
            const SessionBuilder::Work& work = works.at(index);
            encoder.place(work.address, work.address + work.size, work.region);
            numbers.at(index) = encoder.number_of(work.site, 0);
        }
        for (std::size_t row = 0; row < chunk_rows; ++row) {
            if (row % rows_a_mark == 0) {
                encoder.mark_time(SessionBuilder::start + access_time * own.size());
            }
            const SessionBuilder::Work& work = works.at(row % 2);
            const std::uint64_t element = row % 2 == 0 ? own.size() / 2 : random();
            own.push_back({work.site, work.address + element % (work.size / 8) * 8});
            encoder.add(numbers.at(row % 2), own.back().address);
        }
        encoder.mark_time(SessionBuilder::start + access_time * own.size());
        builder.writer().add(encoder.finish());
    }
    return all;
}

} // namespace memsample::test
