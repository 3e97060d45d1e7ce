#include "convert/address_space.hpp"
#include "convert/bounded_map.hpp"
#include "support/units.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/mman.h>

#include <random>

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

TEST(AddressSpace, StacksWithNoMappingForAGuardStayApartWhileTheirThreadsLive) {
    AddressSpace space;
    map_range(space, 600 * mib, 608 * mib);
    map_range(space, 500 * mib, 508 * mib);
    space.note_start_of_thread();
    space.note_start_of_thread();
    EXPECT_FALSE(space.find(600 * mib)->may_be_stack);
    Mapping& stack = *space.find(500 * mib);
    EXPECT_TRUE(stack.may_be_stack);
    stack.kind = Mapping::Kind::thread_stack;
    stack.stack_owner = 7;

    map_range(space, 492 * mib, 508 * mib);
    EXPECT_EQ(space.find(507 * mib)->stack_owner, 7U);
    EXPECT_EQ(space.find(492 * mib)->end, 500 * mib);

    space.note_end_of_thread(7, 507 * mib);
    map_range(space, 450 * mib, 508 * mib);
    EXPECT_EQ(space.find(507 * mib)->kind, Mapping::Kind::anonymous);
}

TEST(AddressSpace, MergedMappingsStayApartInAnyOrderOfMappingAndUnmapping) {
    constexpr std::uint64_t pages = 200;
    const auto address_of = [](std::uint64_t page) { return 100 * mib + page * 4 * kib; };
    std::mt19937_64 random(1);
    AddressSpace space;
    std::vector<int> owners(pages + 2);
    const auto widen = [&](Extent range, auto belongs) {
        while (belongs(owners[range.begin - 1])) {
            --range.begin;
        }
        while (belongs(owners[range.end])) {
            ++range.end;
        }
        return range;
    };
    for (int call = 1; call < 2000; ++call) {
        const std::uint64_t first = 1 + random() % pages;
        const Extent range{first, std::min(first + 1 + random() % 6, pages + 1)};
        const bool maps = random() % 4 != 0;
        space.remove({address_of(range.begin), address_of(range.end)}, 0);
        std::fill_n(&owners[first], range.end - first, maps ? call : 0);
        if (maps) {
            const Extent merged = widen(range, [](int owner) { return owner != 0; });
            map_range(space, address_of(merged.begin), address_of(merged.end));
        }
        for (std::uint64_t page = 1; page <= pages; ++page) {
            const Mapping* const found = space.find(address_of(page));
            ASSERT_EQ(found != nullptr, owners[page] != 0);
            if (found != nullptr) {
                const Extent own = widen({page, page + 1}, [&](int owner) { return owner == owners[page]; });
                ASSERT_EQ(std::pair(found->start, found->end), std::pair(address_of(own.begin), address_of(own.end)));
            }
        }
    }
}

TEST(AddressSpace, ATrimmedMappingKeepsItsRegionUntilItsStartIsTaken) {
    AddressSpace space;
    map_range(space, 10 * mib, 20 * mib);
    space.find(10 * mib)->region = 7;
    space.remove({10 * mib, 12 * mib}, 0);
    map_range(space, 5 * mib, 6 * mib);
    EXPECT_EQ(space.find(12 * mib)->region, 7);
    map_range(space, 10 * mib, 20 * mib);
    EXPECT_EQ(space.find(12 * mib)->region, 0);
    EXPECT_EQ(space.find(12 * mib)->start, 12 * mib);
}

TEST(AddressSpace, AMovedFileKeepsItsOffsetsAndGrowsAtItsEnd) {
    AddressSpace space;
    space.add({.start = 10 * mib, .size = 4 * mib, .offset = mib, .path = "/moved"}, nullptr);
    space.add({.start = 20 * mib, .size = 8 * mib, .path = "/covered"}, nullptr);
    space.add_moved(space.remove({11 * mib, 13 * mib}, 1), 11 * mib, {21 * mib, 26 * mib}, 2);
    EXPECT_EQ(space.find(12 * mib), nullptr);
    EXPECT_EQ(space.find(13 * mib)->offset, 4 * mib);
    EXPECT_EQ(space.find(25 * mib)->name, "/moved");
    EXPECT_EQ(space.find(25 * mib)->offset, 2 * mib);
    EXPECT_EQ(space.find(26 * mib)->name, "/covered");
}

TEST(AddressSpace, NotesAndAccessesThatComeLateMeetTheMappingsOfTheirTime) {
    AddressSpace space;
    space.add({.start = 10 * mib, .size = mib, .path = "/file"}, nullptr, 5);
    EXPECT_TRUE(space.remove({10 * mib, 11 * mib}, 4).empty());
    EXPECT_EQ(space.remove({10 * mib, 11 * mib}, 8).size(), 1);
    EXPECT_EQ(space.find(10 * mib), nullptr);
    EXPECT_EQ(space.find_unmapped(10 * mib, 7)->name, "/file");
    EXPECT_EQ(space.find_unmapped(10 * mib, 9), nullptr);
}

TEST(AddressSpace, ABlockThatReallocMovedIsMappedWhateverLayThere) {
    AddressSpace space;
    map_range(space, 10 * mib, 20 * mib, PROT_NONE);
    space.add({.start = 30 * mib, .size = 2 * mib, .path = "/gone"}, nullptr);
    for (const std::uint64_t start : {12 * mib, 31 * mib, 40 * mib}) {
        space.ensure_mapped({start + 16, start + 2 * mib}, 1);
        EXPECT_EQ(space.find(start)->kind, Mapping::Kind::anonymous);
        EXPECT_EQ(space.find(start)->end, start + 2 * mib);
    }
}

TEST(AddressSpace, AChildHasItsOwnRegionsAndMappings) {
    AddressSpace parent;
    map_range(parent, 10 * mib, 20 * mib);
    parent.find(10 * mib)->region = 7;
    AddressSpace child = parent.forked(nullptr);
    EXPECT_EQ(child.find(10 * mib)->region, 0);
    child.find(10 * mib)->region = 8;
    parent.remove({15 * mib, 20 * mib}, 1);
    EXPECT_EQ(parent.find(10 * mib)->region, 7);
    EXPECT_EQ(child.find(15 * mib)->region, 8);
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
