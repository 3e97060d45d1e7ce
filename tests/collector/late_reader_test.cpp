#include "convert/late_reader.hpp"
#include "sources/event_set.hpp"

#include <gtest/gtest.h>

namespace memsample::test {
namespace {

/// A process that gathers through a pointer at `pointer_place`, and a recorder that converts its samples in batches.
class LateReads : public testing::Test {
protected:
    static constexpr std::uint64_t pointer_place = 0x100;
    static constexpr std::uint64_t first_array = 0x10'0000;
    static constexpr std::uint64_t second_array = 0x20'0000;
    static constexpr std::uint64_t batch_size = 20;

    struct Outcome {
        std::uint64_t addresses = 0;
        std::uint64_t anchors = 0;
        std::uint64_t wrong_addresses = 0;
    };

    /// `pointer_at` gives the pointer at each time, and `content` the rest of memory.
    Outcome record(std::uint64_t batches, bool is_in_reading_loop = true) {
        Outcome outcome;
        const x86::ReadLate read = [&](std::uint64_t address, std::uint16_t /*size*/) -> std::optional<std::uint64_t> {
            if (has_ended) {
                return std::nullopt;
            }
            return address == pointer_place ? pointer_at(clock) : content(address, clock);
        };
        for (std::uint64_t batch = 0; batch < batches; ++batch) {
            const std::uint64_t start = clock + 1;
            clock += batch_size + 1;
            for (std::uint64_t time = start; time < start + batch_size; ++time) {
                const std::uint64_t word = uses_indices ? 0x1000 + 8 * time : pointer_place;
                const std::uint64_t offset = uses_indices ? first_array : 8 * time;
                const std::uint64_t truth = offset + (uses_indices ? content(word, time) : pointer_at(time));
                const auto address = [&](const x86::ReadLate& late) {
                    const auto value = late(word, 8);
                    return value ? std::optional(*value + offset) : std::nullopt;
                };
                const x86::LateAnswer answer =
                    reader.answer({address, content(truth, time), 8, is_in_reading_loop}, 1, 1, time, read);
                outcome.addresses += answer.address != 0 ? 1 : 0;
                outcome.anchors += answer.anchor != 0 ? 1 : 0;
                outcome.wrong_addresses += answer.address != 0 && answer.address != truth ? 1 : 0;
            }
        }
        return outcome;
    }

    std::uint64_t clock = 0;
    bool has_ended = false;
    bool uses_indices = false;
    std::function<std::uint64_t(std::uint64_t)> pointer_at = [](std::uint64_t) { return first_array; };
    std::function<std::uint64_t(std::uint64_t, std::uint64_t)> content = [](std::uint64_t, std::uint64_t) { return 0; };
    LateReader reader{[this] { return clock; }};
};

TEST_F(LateReads, ASteadyPointerGivesTheObjectAtFirstAndThenAddresses) {
    const Outcome first = record(3);
    EXPECT_EQ(first.addresses, 0U);
    EXPECT_EQ(first.anchors, 3 * batch_size);
    const Outcome later = record(10);
    EXPECT_EQ(later.addresses, 10 * batch_size);
    EXPECT_EQ(later.wrong_addresses, 0U);
    has_ended = true;
    EXPECT_EQ(record(1).anchors, batch_size);
}

TEST_F(LateReads, APointerThatMovesOnNowAndThenIsNeverWrong) {
    pointer_at = [](std::uint64_t time) { return first_array * (1 + time / 500); };
    const Outcome outcome = record(200);
    EXPECT_EQ(outcome.wrong_addresses, 0U);
    EXPECT_GT(outcome.addresses, 150 * batch_size);
}

TEST_F(LateReads, SwappedPointersToEqualArraysGiveNoAddress) {
    pointer_at = [](std::uint64_t time) { return scramble(time) % 2 == 0 ? first_array : second_array; };
    EXPECT_EQ(record(1000).addresses, 0U);
}

TEST_F(LateReads, APointerThatIsAlwaysAnotherWhenItIsReadShowsInTheLoadedValue) {
    pointer_at = [](std::uint64_t time) { return time % (batch_size + 1) == 0 ? second_array : first_array; };
    content = [](std::uint64_t address, std::uint64_t) { return scramble(address); };
    const Outcome outcome = record(50);
    EXPECT_EQ(outcome.addresses + outcome.anchors, 0U);
}

TEST_F(LateReads, IndicesIntoUniformDataCountOnlyInALoopThatCannotChangeThem) {
    uses_indices = true;
    content = [](std::uint64_t address, std::uint64_t) { return address < first_array ? address : 0; };
    EXPECT_EQ(record(20, false).addresses, 0U);
    const Outcome outcome = record(20);
    EXPECT_EQ(outcome.addresses, 20 * batch_size);
    EXPECT_EQ(outcome.wrong_addresses, 0U);
}

TEST_F(LateReads, IndicesThatAreRewrittenGiveNoAddress) {
    uses_indices = true;
    content = [](std::uint64_t address, std::uint64_t time) { return address < first_array ? address + time : 0; };
    EXPECT_EQ(record(50).addresses, 0U);
}

TEST(ShortStackCopy, TakesOnlyTheRoomThatTheRingHas) {
    EXPECT_EQ(stack_bytes_for(1024, 4000, 200, mib, 4), 1024U);
    // 500 samples in 50 ms leave 524 bytes for each.
    EXPECT_EQ(stack_bytes_for(1024, 10'000, 200, 256 * kib, 4), 320U);
    EXPECT_EQ(stack_bytes_for(1024, 10'000, 200, 64 * kib, 4), 0U);
    EXPECT_EQ(stack_bytes_for(1024, 4000, 200, mib, 128), 256U);
    EXPECT_EQ(stack_bytes_for(0, 0, 200, 64 * kib, 4), 0U);
}

} // namespace
} // namespace memsample::test
