#include "names/jit_dump.hpp"
#include "support/files.hpp"
#include "support/units.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memsample::test {
namespace {

class JitDumpFile : public testing::Test {
protected:
    using Row = std::tuple<std::uint64_t, std::int32_t, std::string>;

    JitDumpFile() { start({}); }

    void start(jitdump::FileHeader header) {
        header.magic = jitdump::FileHeader::right_magic;
        header.size = sizeof header;
        bytes.clear();
        append_value(bytes, header);
    }

    template <class Body> void add(jitdump::Kind kind, std::uint64_t time, const Body& body, const Bytes& rest = {}) {
        const std::size_t size = sizeof(jitdump::RecordHeader) + sizeof body + rest.size();
        append_value(bytes, jitdump::RecordHeader{kind, static_cast<std::uint32_t>(size), time});
        append_value(bytes, body);
        append_bytes(bytes, rest);
    }

    /// Each byte of its code is the first letter of its name.
    void load(std::uint64_t time, std::uint64_t address, std::uint64_t size, const std::string& name,
              const std::vector<Row>& rows = {}) {
        Bytes table;
        for (const auto& [place, line, file] : rows) {
            append_value(table, jitdump::LineRow{place, line});
            append_bytes(table, as_bytes(file + '\0'));
        }
        if (!rows.empty()) {
            add(jitdump::Kind::lines, time, jitdump::Lines{address, rows.size()}, table);
        }
        const std::string rest = name + '\0' + std::string(size, name.front());
        add(jitdump::Kind::load, time, jitdump::Load{.address = address, .size = size}, {rest.begin(), rest.end()});
    }

    /// Writes the first `size` bytes to the file, and lets the reader see them.
    void publish(std::size_t size = SIZE_MAX) {
        write_file(folder / "jit-1.dump", as_text(bytes).substr(0, size));
        if (!dump) {
            dump.emplace(std::make_shared<const File>(File::open(folder / "jit-1.dump")));
        }
        dump->refresh();
    }

    std::string name_at(std::uint64_t address, std::uint64_t time, const Bytes& code = {}) const {
        const auto frame = dump->frame_of({address, time, code}, true);
        return frame ? fmt::format("{} {}:{}", frame->function, frame->file, frame->line) : "";
    }

    TempDir folder;
    Bytes bytes;
    std::optional<JitDump> dump;
};

TEST_F(JitDumpFile, RowsGiveFilesAndLinesAlsoAfterAMove) {
    load(10, 0x1000, 0x100, "f", {{0x1004, 3, "a.js"}, {0x1020, 9, "\xff"}, {0x1080, 2, "b.js"}});
    add(jitdump::Kind::move, 20, jitdump::Move{.old_address = 0x1000, .new_address = 0x5000, .size = 0x100});
    publish();
    EXPECT_EQ(name_at(0x1003, 15), "f :0");
    EXPECT_EQ(name_at(0x101f, 15), "f a.js:3");
    EXPECT_EQ(name_at(0x1020, 15), "f a.js:9");
    EXPECT_EQ(name_at(0x1100, 15), "");
    EXPECT_EQ(name_at(0x50ff, 25), "f b.js:2");
    EXPECT_EQ(name_at(0x1020, 25), "");
}

TEST_F(JitDumpFile, ReplacedCodeIsNamedAsASearchOfAllLoadsNamesIt) {
    std::mt19937_64 random(1);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> loads{{0, 0x1000}};
    load(0, 0, 0x1000, "0");
    for (std::uint64_t time = 1; time < 300; ++time) {
        const auto [address, size] = loads.emplace_back(random() % 64 * 32, 1 + random() % 400);
        load(time, address, size, std::to_string(time));
    }
    publish();
    for (int trial = 0; trial < 2000; ++trial) {
        const std::uint64_t address = random() % 0x1000;
        const std::uint64_t time = random() % loads.size();
        std::uint64_t latest = time;
        while (address - loads[latest].first >= loads[latest].second) {
            --latest;
        }
        ASSERT_EQ(name_at(address, time), fmt::format("{} :0", latest));
    }
}

TEST_F(JitDumpFile, CodeMayBeAnnouncedALittleLate) {
    load(10 * second, 0x1000, 16, "f");
    publish();
    EXPECT_EQ(name_at(0x1000, 10 * second - millisecond), "f :0");
    EXPECT_EQ(name_at(0x1000, second), "");
}

TEST_F(JitDumpFile, ItMayGrowBeCutAndStartAgain) {
    load(10, 0x1000, 16, "first");
    load(20, 0x1000, 16, "second");
    publish(10);
    EXPECT_TRUE(dump->empty());
    publish(bytes.size() - 1);
    EXPECT_EQ(name_at(0x1000, 30, Bytes(8, 'f')), "first :0");
    // The record that is still missing is of the code that ran.
    EXPECT_EQ(name_at(0x1000, 30, Bytes(8, 's')), "");
    publish();
    EXPECT_EQ(name_at(0x1000, 30, Bytes(8, 's')), "second :0");
    publish(0);
    EXPECT_EQ(name_at(0x1000, 30), "");
    start({.time = 40});
    load(50, 0x2000, 16, "third");
    publish();
    EXPECT_EQ(name_at(0x1000, 60), "");
    EXPECT_EQ(name_at(0x2000, 60), "third :0");
}

TEST_F(JitDumpFile, WithAnotherClockOnlyCodeThatStayedIsNamed) {
    start({.flags = jitdump::FileHeader::counts_cycles});
    load(100 * second, 0x1000, 16, "stayed");
    load(101 * second, 0x2000, 16, "first");
    load(102 * second, 0x2000, 16, "second");
    publish();
    EXPECT_EQ(name_at(0x1000, 1), "stayed :0");
    EXPECT_EQ(name_at(0x2000, 1), "");
}

TEST_F(JitDumpFile, TheHabitsOfV8AreUndone) {
    start({.padding = jitdump::FileHeader::padding_of_v8});
    load(1, 0x1000, 0x100, "JS:*get size /my app/a.js:2:14",
         {{0x1040, 2, "/my app/a.js"}, {0x1060, 5, "/my app/a.js"}});
    load(1, 0x2000, 0x100, "LazyCompile:^step /a.js:7", {{0x2040, 7, "/a.js"}});
    load(1, 0x3000, 0x100, "JS:+ file:///b.mjs:12:3");
    load(1, 0x4000, 0x100, "RegExp:a b:1");
    publish();
    EXPECT_EQ(name_at(0x101f, 1), "get size /my app/a.js:2");
    EXPECT_EQ(name_at(0x1020, 1), "get size /my app/a.js:5");
    EXPECT_EQ(name_at(0x2080, 1), "step /a.js:0");
    EXPECT_EQ(name_at(0x3000, 1), "[function at b.mjs:12] file:///b.mjs:0");
    EXPECT_EQ(name_at(0x4000, 1), "RegExp:a b:1 :0");
}

TEST_F(JitDumpFile, FileNamesThatNode18OverwroteAreRestoredOrLeftOut) {
    const auto freed = [](std::string name) {
        return name.replace(0, 16, std::string("pointr\0\0some key", 16), 0, name.size());
    };
    start({.padding = jitdump::FileHeader::padding_of_v8});
    const std::string path = "/home/someone/app/main.js";
    load(1, 0x1000, 0x100, "JS:*f " + path + ":2:1", {{0x1040, 2, freed(path)}, {0x1060, 5, "\xff"}});
    load(1, 0x2000, 0x100, "JS:*g /app/a.js:3:1", {{0x2040, 3, freed("/app/a.js")}, {0x2060, 7, "\xff"}});
    load(1, 0x3000, 0x100, "JS:*h " + path + ":4:1", {{0x3040, 9, freed("/home/someone/library/other.js")}});
    publish();
    EXPECT_EQ(name_at(0x1020, 1), "f " + path + ":5");
    EXPECT_EQ(name_at(0x2020, 1), "g /app/a.js:7");
    EXPECT_EQ(name_at(0x3020, 1), "h " + path + ":0");
}

TEST_F(JitDumpFile, DamageLeavesTheRecordsBeforeIt) {
    load(10, 0x1000, 16, "kept");
    const std::size_t intact = bytes.size();
    load(20, 0x2000, 16, "other", {{0x2000, 1, "a"}, {0x2008, 2, "\xff"}});
    add(jitdump::Kind::move, 30, jitdump::Move{.old_address = 0x2000, .new_address = 0x3000, .size = 16});
    const Bytes whole = bytes;
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 500; ++trial) {
        bytes = whole;
        for (int count = 0; count < 3; ++count) {
            bytes[intact + random() % (whole.size() - intact)] = static_cast<std::uint8_t>(random());
        }
        dump.reset();
        publish();
        ASSERT_EQ(name_at(0x1000, 10), "kept :0");
        ASSERT_LT((name_at(0x2008, 25) + name_at(0x3008, 35, Bytes(8))).size(), 2 * whole.size());
    }
}

TEST(JitDumpName, OnlyTheMarkersNameCounts) {
    EXPECT_EQ(pid_of_jit_dump("/a.b/jit-12.dump"), 12U);
    EXPECT_EQ(pid_of_jit_dump("/jit-12.dump (deleted)"), 12U);
    for (const char* const path : {"/jit-.dump", "/jit-12.dump.so", "/libjit-12.dump", "/jit-12.dump/lib.so"}) {
        EXPECT_EQ(pid_of_jit_dump(path), std::nullopt) << path;
    }
}

} // namespace
} // namespace memsample::test
