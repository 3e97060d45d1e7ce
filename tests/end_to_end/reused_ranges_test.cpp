#include "end_to_end/agent_fixture.hpp"
#include "support/units.hpp"

namespace memsample::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

/// Runs heap/reused_ranges.c, in which each function reads one range.
class ReusedRanges : public AgentTest {
protected:
    void record_ranges(const Words& options, const std::string& source) {
        write_file(folder / "plugin.c", "char table[1 << 20] __attribute__((aligned(4096)));\n");
        shell(R"(cc -shared -fPIC plugin.c -o plugin.so; truncate -s 4M first second
                 cc -O1 -g -pthread -I "$src/../../resources/include" "$src/heap/reused_ranges.c" -o ranges -ldl)");
        source_ = source;
        // Bursts wait for the recorder, so on a busy machine a function can end before its first one.
        for (const char* const milliseconds : {"60", "240", "960"}) {
            const Result result = record({"./ranges", source == "trace" ? "0" : milliseconds}, options);
            ASSERT_EQ(result.status, 0) << result.err;
            successor_ = trim(result.out);
            if (has_seen_every_reader()) {
                break;
            }
        }
    }

    /// The objects that a function read, but for its stack and the program's own variables.
    Words read_by(const std::string& function) const {
        Words names;
        for (const Json objects = view("objects", {"--source", source_, "--function", function});
             const Json& row : objects["rows"]) {
            const std::string name = row["name"];
            if (row["kind"] != "stack" && row["kind"] != "global" && name != "[no address]") {
                names.push_back(name);
            }
        }
        return names;
    }

    /// `plain` and `moved` are what anonymous memory is called when it comes from mmap, and from mremap.
    void expect_own_names(const std::string& plain, const std::string& moved) const {
        const std::vector<std::pair<std::string, testing::Matcher<std::string>>> truths{
            {"in_moved_file", EndsWith("/second")},
            {"in_grown_file", EndsWith("/second")},
            {"in_anonymous_moved_over_file", StartsWith(moved)},
            {"in_file_moved_over_anonymous", EndsWith("/first")},
            {"in_hole", StartsWith(plain)},
            {"in_file_over_named_range", EndsWith("/first")},
            {"in_below_hole", "pool"},
            {"in_above_hole", "pool"},
            {"in_moved_name", "pool"},
            {"in_place_of_moved_name", StartsWith(plain)},
            {"in_file_over_block", EndsWith("/second")},
            {"in_place_of_plugin", EndsWith("/second")},
            {"in_larger_successor", StartsWith(plain)},
            {"in_file_of_other_thread", EndsWith("/first")}};
        for (const auto& [function, name] : truths) {
            EXPECT_THAT(read_by(function), ElementsAre(name)) << function;
        }
    }

    void expect_sites() const {
        expect_own_names("map_plain (", "move (");
        EXPECT_THAT(read_by("in_rest_of_block"), ElementsAre(StartsWith("cover_block (")));
        EXPECT_THAT(read_by("in_block_that_parent_freed"), ElementsAre(StartsWith("make_early (")));
        EXPECT_THAT(read_by("in_block_that_child_freed"), ElementsAre(StartsWith("make_lasting (")));
        EXPECT_EQ(read_by("in_block_of_grandparent"), read_by("in_block_that_child_freed"));
    }

    void expect_addresses() const {
        expect_own_names("[anonymous at ", "[anonymous at ");
        EXPECT_THAT(read_by("in_larger_successor"), Each("[anonymous at " + successor_ + "]"));
    }

private:
    bool has_seen_every_reader() const {
        constexpr std::ptrdiff_t readers = 18;
        const Json code = view("code", {"--source", source_, "--by", "function"});
        return std::ranges::count_if(code["rows"], [](const Json& row) {
                   return row["label"].get<std::string>().starts_with("in_") && row["samples"] >= 5;
               }) == readers;
    }

    std::string source_;
    std::string successor_;
};

TEST_F(ReusedRanges, KeepTheirOwnNamesInSamples) {
    record_ranges({}, "timer");
    expect_sites();
}

TEST_F(ReusedRanges, KeepTheirOwnNamesInBursts) {
    record_ranges({"--reuse", "--burst-every", "2ms"}, "bursts");
    expect_sites();
}

TEST_F(ReusedRanges, KeepTheirOwnNamesInATrace) {
    record_ranges({"--trace"}, "trace");
    expect_sites();
}

TEST_F(ReusedRanges, KeepTheirOwnNamesWithTheHeapOff) {
    record_ranges({"--heap", "off", "--trace"}, "trace");
    expect_addresses();
    record_ranges({"--heap", "off", "--reuse", "--burst-every", "2ms"}, "bursts");
    expect_addresses();
}

TEST_F(ReusedRanges, AnInheritedBlockCountsOnceAndOutlivesAChildsFree) {
    record_ranges({}, "timer");
    const Json heap = view("heap");
    const Json early = row_with(heap, "function", "make_early");
    const Json lasting = row_with(heap, "function", "make_lasting");
    EXPECT_EQ(early["allocated_bytes"], mib);
    EXPECT_EQ(early["live_at_exit_bytes"], 0);
    EXPECT_EQ(lasting["allocated_bytes"], 2 * mib);
    EXPECT_EQ(lasting["peak_bytes"], 2 * mib);
    EXPECT_EQ(lasting["live_at_exit_bytes"], 2 * mib);
    const Json object = row_with(view("objects"), "name", "make_lasting");
    EXPECT_THAT(object.at("name").get<std::string>(), EndsWith(")")) << "each process's copy has a number";
    EXPECT_EQ(object.at("bytes"), 2 * mib);
    EXPECT_TRUE(object.at("freed_s").is_null());
}

} // namespace
} // namespace memsample::test
