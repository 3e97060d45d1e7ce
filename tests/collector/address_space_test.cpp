#include "convert/address_space.hpp"
#include "convert/bounded_map.hpp"
#include "support/units.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/mman.h>

namespace memsample::test {
namespace {

void map_range(AddressSpace& space, std::uint64_t start, std::uint64_t end,
               std::uint32_t protection = PROT_READ | PROT_WRITE) {
    space.add({.start = start, .size = end - start, .protection = protection, .path = "//anon"}, nullptr);
}

TEST(AddressSpace, AgreesWithAPageByPageModel) {
    EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& mappings) {
        AddressSpace space;
        std::map<std::uint64_t, std::pair<std::string, std::uint64_t>> model;
        for (int number = 0; const auto& [start, size] : mappings) {
            const MmapRecord record{
                .start = start, .size = size % 32U, .offset = 1000, .path = fmt::format("/file{}", number++)};
            space.add(record, nullptr);
            for (std::uint64_t into = 0; into < record.size; ++into) {
                model[start + into] = {record.path, record.offset + into};
            }
        }
        for (std::uint64_t address = 0; address < 300; ++address) {
            const Mapping* const found = space.find(address);
            RC_ASSERT((found != nullptr) == model.contains(address));
            if (found != nullptr) {
                RC_ASSERT(model[address] == std::pair(found->name, found->offset + address - found->start));
            }
        }
    }));
}

TEST(AddressSpace, BlocksThatTheKernelMergesStayApart) {
    AddressSpace space;
    map_range(space, 20 * mib, 30 * mib);
    map_range(space, 15 * mib, 30 * mib);
    map_range(space, 15 * mib, 32 * mib);
    EXPECT_EQ(space.find(15 * mib)->end, 20 * mib);
    EXPECT_EQ(space.find(20 * mib)->end, 30 * mib);
    EXPECT_EQ(space.find(31 * mib)->start, 30 * mib);
}

TEST(AddressSpace, RecognisesAThreadsStackAndAGrowingArena) {
    AddressSpace space;
    map_range(space, 500 * mib - 4 * kib, 508 * mib, PROT_NONE);
    map_range(space, 500 * mib, 508 * mib);
    EXPECT_EQ(space.find(507 * mib)->kind, Mapping::Kind::thread_stack);

    map_range(space, 450 * mib, 508 * mib);
    EXPECT_EQ(space.find(507 * mib)->kind, Mapping::Kind::anonymous) << "the stack has gone";

    map_range(space, 100 * mib, 228 * mib, PROT_NONE);
    map_range(space, 128 * mib, 129 * mib);
    map_range(space, 128 * mib, 140 * mib);
    EXPECT_EQ(space.find(139 * mib)->kind, Mapping::Kind::arena);
    EXPECT_EQ(space.find(139 * mib)->start, 128 * mib);
}

TEST(BoundedMap, KeepsWhatIsUsedAndForgetsTheRest) {
    BoundedMap<1, int> map(100);
    int made = 0;
    for (std::uint64_t key = 1; key <= 1000; ++key) {
        map.get({0}, [&] { return ++made; });
        map.get({key}, [&] { return ++made; });
    }
    EXPECT_EQ(made, 1001);
    EXPECT_EQ(map.get({1}, [] { return -1; }), -1);
}

} // namespace
} // namespace memsample::test
