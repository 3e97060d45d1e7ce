#include "convert/converter.hpp"
#include "names/new_calls.hpp"
#include "recorder/live_surroundings.hpp"
#include "store/output_file.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"

#include <gtest/gtest.h>

#include <random>
#include <sys/mman.h>

namespace memsample::test {
namespace {

TEST(HeapEvidence, AFreeWhoseNoteComesLateIsNoUnseenOne) {
    SessionWriter writer(ChunkWriter(File(::memfd_create("session", MFD_CLOEXEC)), no_size_limit));
    LiveSurroundings surroundings;
    Converter converter(writer, surroundings, {.reads_dwarf = false}, 0);
    LiveProcess& process = converter.processes().process(static_cast<std::uint32_t>(::getpid()), 1);
    HeapTracker& heaps = converter.heaps();
    constexpr std::uint64_t address = 0x10'0000;
    const HeapEvent block{.size = 100, .is_certain = true};

    heaps.allocate(process, address, block, 10);
    heaps.allocate(process, address, block, 30);
    EXPECT_EQ(heaps.unseen_frees(), 1U);
    heaps.free(process, address, 20);
    EXPECT_EQ(heaps.unseen_frees(), 0U);
    EXPECT_NE(process.heap->blocks.at(address), nullptr);

    // This free is of the newest block, and says nothing of the one before it.
    heaps.allocate(process, address, block, 40);
    heaps.free(process, address, 50);
    EXPECT_EQ(heaps.unseen_frees(), 1U);
    EXPECT_EQ(process.heap->blocks.at(address), nullptr);
}

std::size_t count_calls_of_new(const std::string& path) {
    const auto elf = ElfFile::open(path);
    if (!elf) {
        return 0;
    }
    NewCalls calls(*elf);
    std::size_t count = 0;
    for (std::uint64_t offset = 0; offset < 0x2000; ++offset) {
        count += calls.is_call_before(*elf, offset) ? 1 : 0;
    }
    return count;
}

TEST(CallsOfNew, AreFoundHoweverTheyAreLinkedAndDamageDoesNoHarm) {
    const TempDir folder;
    write_file(folder / "a.cpp",
               "struct A { static void* operator new(unsigned long size); static void* arena(unsigned long); };\n"
               "void* A::arena(unsigned long) { return new char; }\n"
               "void* A::operator new(unsigned long size) { return arena(size); }\n"
               "int main() { return new A == nullptr || new int[3] == nullptr; }\n");
    for (const char* const flag : {"-fno-plt", "-Wl,-z,ibtplt", "-no-pie", "-pie"}) {
        ASSERT_EQ(run({"c++", flag, folder / "a.cpp", "-o", folder / "whole"}).status, 0);
        EXPECT_EQ(count_calls_of_new(folder / "whole"), 3U) << flag;
    }
    const std::string whole = read_file(folder / "whole");
    std::mt19937_64 random(1);
    std::size_t found = 0;
    for (int trial = 0; trial < 60; ++trial) {
        std::string bytes = trial % 10 == 0 ? whole.substr(0, random() % whole.size() + 1) : whole;
        for (int count = 0; count < 100; ++count) {
            bytes[random() % bytes.size()] = static_cast<char>(random());
        }
        write_file(folder / "damaged", bytes);
        found += count_calls_of_new(folder / "damaged");
    }
    EXPECT_GT(found, 0U);
}

} // namespace
} // namespace memsample::test
