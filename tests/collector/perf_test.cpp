#include "perf/record_sorter.hpp"
#include "perf/ring.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

namespace memsample::test {
namespace {

TEST(Ring, GivesBackWhatWasWrittenAcrossTheWrap) {
    EXPECT_TRUE(rc::check([](const std::vector<Bytes>& writes, std::uint64_t first_position) {
        constexpr std::size_t page = 4096;
        constexpr std::size_t capacity = 128;
        alignas(8) std::array<std::uint8_t, page + capacity> memory{};
        auto& control = *reinterpret_cast<perf_event_mmap_page*>(memory.data());
        control.data_head = control.data_tail = first_position;
        Ring ring(memory, page);
        Bytes written;
        Bytes drained;
        for (const Bytes& bytes : writes) {
            for (const std::uint8_t byte : bytes) {
                memory.at(page + control.data_head++ % capacity) = written.emplace_back(byte);
            }
            ring.drain(drained);
        }
        return drained == written && control.data_tail == control.data_head;
    }));
}

TEST(RecordSorter, ReleasesInTheOrderOfAStableSort) {
    EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& times, std::uint8_t horizon) {
        using Entry = std::pair<std::uint64_t, std::uint8_t>;
        RecordSorter sorter;
        std::vector<Entry> expected;
        for (const std::uint8_t time : times) {
            const Entry entry = expected.emplace_back(time / 8, static_cast<std::uint8_t>(expected.size()));
            sorter.add(entry.first, {&entry.second, 1});
        }
        std::ranges::stable_sort(expected, {}, &Entry::first);
        std::vector<Entry> released;
        const auto take = [&](std::uint64_t time, ByteSpan record) { released.emplace_back(time, record[0]); };
        sorter.release(horizon / 8, take);
        const bool held_back = std::ssize(released) ==
                               std::ranges::count_if(times, [&](std::uint8_t time) { return time / 8 <= horizon / 8; });
        sorter.release(UINT64_MAX, take);
        return held_back && released == expected;
    }));
}

} // namespace
} // namespace memsample::test
