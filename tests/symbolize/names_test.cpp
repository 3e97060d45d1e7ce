#include "names/demangle.hpp"
#include "names/module_names.hpp"
#include "names/perf_map.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "symbolize/toolchain.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

namespace memsample::test {
namespace {

TEST(Demangle, GivesTheAuthorsName) {
    EXPECT_EQ(demangle("_ZN3app4stepEi.constprop.0"), "app::step(int)");
    EXPECT_EQ(demangle("__grid_MOD_pressure"), "grid::pressure");
    EXPECT_EQ(demangle("table.3"), "table");
    EXPECT_EQ(demangle("solve._omp_fn.0"), "solve._omp_fn.0");
    EXPECT_EQ(demangle("_ZN4core3ptr4read17h0123456789abcdefE"), "core::ptr::read");
    EXPECT_EQ(demangle("_ZN1r15Bucket$LT$T$GT$28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE"),
              "r::Bucket<T>::{{closure}}");
    EXPECT_EQ(demangle("_Znonsense"), "_Znonsense");
}

TEST(ModuleNames, InlineChainsAgreeWithAddr2line) {
#ifdef __clang__
    // GNU's misses some inlined calls in Clang's DWARF 5.
    const std::string tool = "llvm-addr2line";
#else
    const std::string tool = "addr2line";
#endif
    if (!is_installed(tool)) {
        GTEST_SKIP() << tool << " is not installed";
    }
    const ModuleFiles files = files_for(built("tests/workloads/kernels"));
    FileFinder finder({});
    ModuleNames names(files, finder, {});
    const Segment code = *ElfFile::open(files.binary)->code_segment();
    Words addresses;
    std::string ours;
    for (std::uint64_t at = 0; at < code.file_size; at += 13) {
        const std::vector<SourceFrame> frames = names.frames_at(code.offset + at);
        if (!frames.empty() && frames.front().line != 0) {
            addresses.push_back(fmt::format("{:#x}", code.address + at));
            for (const SourceFrame& frame : frames) {
                ours += fmt::format("{}:{}\n", base_name(frame.file), frame.line);
            }
        }
    }
    std::string theirs;
    for (const std::string& line : split(trim(run(Words{tool, "-i", "-e", files.module.path} + addresses).out), '\n')) {
        theirs += split(base_name(line), ' ').front() + "\n";
    }
    EXPECT_GT(addresses.size(), 200U);
    EXPECT_EQ(ours, theirs);
}

TEST(ModuleNames, ADamagedBinaryLosesNamesAndNothingElse) {
    const TempDir folder;
    ASSERT_EQ(run({"cc", "-O2", "-g", source("tests/workloads/table.c"), "-o", folder / "whole"}).status, 0);
    const std::string whole = read_file(folder / "whole");
    std::mt19937_64 random(1);
    std::size_t named = 0;
    for (int trial = 0; trial < 200; ++trial) {
        std::string bytes = trial % 10 == 0 ? whole.substr(0, random() % whole.size() + 1) : whole;
        for (int count = 0; count < 20; ++count) {
            bytes[random() % bytes.size()] = static_cast<char>(random());
        }
        write_file(folder / "damaged", bytes);
        FileFinder finder({});
        ModuleNames names(files_for(folder / "damaged"), finder, {});
        for (std::uint64_t offset = 0x1000; offset < 0x1300; offset += 16) {
            named += names.frames_at(offset).size();
        }
        named += names.variables_in(0x4000, 0x1000).size();
    }
    EXPECT_GT(named, 0U);
}

TEST(PerfMap, LaterLinesWinAndOddOnesAreSkipped) {
    const TempDir folder;
    write_file(folder / "map", "1000 100 old\r\nnonsense\n0x0000000000001000 0x20 void A.b(int, int)\n2000 10 unfini");
    PerfMap map({folder / "map"});
    map.refresh(false);
    EXPECT_EQ(map.name_at(0x101f), "void A.b(int, int)");
    EXPECT_EQ(map.name_at(0x1020), "");
    EXPECT_EQ(map.name_at(0x2000), "");
    write_file(folder / "map", read_file(folder / "map") + "shed");
    map.refresh(true);
    EXPECT_EQ(map.name_at(0x2000), "unfinished");
}

TEST(PerfMap, IgnoresLinksFifosAndAnEarlierProcesssFile) {
    const TempDir folder;
    write_file(folder / "map", "1000 100 name\n");
    fs::create_symlink(folder / "map", folder / "link");
    ::mkfifo((folder / "fifo").c_str(), 0600);
    for (PerfMap map : {PerfMap({folder / "link"}), PerfMap({folder / "fifo"}),
                        PerfMap({.path = folder / "map", .not_before = UINT64_MAX})}) {
        map.refresh(true);
        EXPECT_EQ(map.name_at(0x1000), "");
    }
}

} // namespace
} // namespace memsample::test
