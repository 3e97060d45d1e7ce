#include "end_to_end/agent_fixture.hpp"
#include "support/units.hpp"

#include <cmath>

namespace memsample::test {
namespace {

using testing::Not;

class Heap : public AgentTest {
protected:
    Json top_object(const Words& options = {}) const { return view("objects", options)["rows"][0]; }
    Json chain_in(const std::string& function) const { return row_with(view("heap"), "function", function); }
    static std::uint64_t line(const std::string& mark) { return marked_line("heap/blocks.c", mark); }

    std::string blocks = built("tests/workloads/blocks");
    std::string structs = built("tests/workloads/structs");
};

TEST_F(Heap, AShuffledListComesFirstByItsSite) {
    record({blocks, "list", "2000000"});
    const Json top = top_object();
    EXPECT_EQ(top["function"], "make_node");
    EXPECT_EQ(top["line"], line("node"));
    EXPECT_EQ(top["kind"], "heap");
    EXPECT_EQ(top["estimated"], true);
    EXPECT_NEAR(top["bytes"].get<double>(), 96e6, 10e6);
    EXPECT_THAT(view("heatmap")["rows"].dump(), HasSubstr("make_node"));
    EXPECT_EQ(view("fields", {"--object", "make_node", "--function", "walk"})["rows"][0]["type"], "node");
}

TEST_F(Heap, UntouchedDecoysAreNeverNamedWithConfidence) {
    for (const Words& decoys : {Words{"48", "1"}, Words{"48", "9"}, Words{"480", "1"}}) {
        record(Words{blocks, "list", "200000"} + decoys);
        const Json objects = view("objects", {"--function", "walk"});
        EXPECT_TRUE(row_with(objects, "function", "make_decoy").is_null()) << objects.dump(1);
        EXPECT_THAT(objects["rows"][0]["name"], HasSubstr("make_node"));
    }
    record({blocks, "list", "200000", "48", "1"}, {"--heap", "all"});
    const Json top = top_object({"--function", "walk"});
    EXPECT_EQ(top["function"], "make_node");
    EXPECT_EQ(top["estimated_samples"], 0);
    EXPECT_GT(top["share"], 0.99);
    EXPECT_EQ(chain_in("make_decoy")["peak_bytes_high"], 200'000 * 48);
}

TEST_F(Heap, BlocksAtOneAddressKeepTheirLivesAndTheirCallers) {
    record({blocks, "lives"}, {"-D", "30ms"});
    const Json objects = view("objects");
    const Json first = row_with(objects, "name", "via first_life");
    const Json second = row_with(objects, "name", "via second_life");
    EXPECT_EQ(first["function"], "checked_malloc");
    EXPECT_EQ(second["bytes"], 64 * mib);
    EXPECT_LE(first["freed_s"], second["born_s"]);
    EXPECT_NEAR(first["share"].get<double>(), 2.0 / 3, 0.12);
    EXPECT_EQ(top_object({"--alloc-fn", "checked_*"})["line"], line("first"));
    EXPECT_EQ(view("heap")["blocks"][1]["address"], view("heap")["blocks"][0]["address"].get<std::string>());
    EXPECT_EQ(view("heap", {"--function", "second_life"})["peak_bytes"], 64 * mib);
    EXPECT_EQ(view("heap", {"--time", "0.1,0.15"})["rows"].size(), 1);

    record({blocks, "lives"}, {"--alloc-fn", "checked_malloc"});
    EXPECT_EQ(chain_in("second_life")["line"], line("second"));
}

TEST_F(Heap, ABlockTakesTheNameOfItsGlobalPointerInAChildToo) {
    record({blocks, "owners"});
    const Json objects = view("objects");
    EXPECT_EQ(row_with(objects, "name", "lone")["bytes"], 16 * mib);
    EXPECT_EQ(row_with(objects, "name", "grid.cells")["function"], "owners");
    EXPECT_GT(row_with(objects, "name", "grid.cells")["share"], 0.4);
}

TEST_F(Heap, APoolIsChargedToItsMmap) {
    record({blocks, "pool", "0"});
    const Json top = top_object();
    EXPECT_EQ(top["line"], line("pool"));
    EXPECT_EQ(top["bytes"], 64 * mib);
    EXPECT_EQ(top["huge_page_share"], 0);
    EXPECT_EQ(chain_in("pool")["live_at_exit_bytes"], 56 * mib);
    EXPECT_EQ(chain_in("pool")["allocated_bytes"], 64 * mib);
}

TEST_F(Heap, TheHeaderNamesPhasesAndRangesAndPauses) {
    EXPECT_EQ(run({blocks, "pool", "1"}).out, "done\n");
    record({blocks, "pool", "1"});
    const Json phases = view("phases");
    EXPECT_EQ(row_with(phases, "name", "upper")["top_object"], "upper half");
    EXPECT_THAT(row_with(phases, "name", "lower")["top_object"], HasSubstr("pool"));
    EXPECT_TRUE(row_with(view("objects"), "name", "checked_malloc").is_null());
    EXPECT_EQ(chain_in("checked_malloc")["peak_bytes"], 64 * mib);
    EXPECT_EQ(view("summary")["gaps"][0]["kind"], "paused");
}

TEST_F(Heap, TheWholeFamilyIsTrackedOverGlibcAndJemalloc) {
    for (const char* const preload : {"LD_PRELOAD=", "LD_PRELOAD=libjemalloc.so.2"}) {
        // A recorder built with ASan refuses to start over jemalloc, so there only the program gets it.
        if (is_sanitized) {
            expect_transparent({"env", preload, blocks, "family"}, {});
        } else {
            expect_transparent({blocks, "family"}, {}, {preload});
        }
        std::multiset<std::uint64_t> live;
        for (const Json heap = view("heap"); const Json& block : heap["blocks"]) {
            if (block["freed_s"].is_null() && block["function"] == "family") {
                live.insert(block["bytes"].get<std::uint64_t>());
            }
        }
        EXPECT_THAT(live, testing::ElementsAre(100001, 100002, 100003, 100004, 100005, 100006, 100007, 100008, 100009,
                                               100010, 409600));
    }
}

TEST_F(Heap, ContainersShowAsTheUsersLineOverGlibcAndJemalloc) {
    for (const char* const preload : {"LD_PRELOAD=", "LD_PRELOAD=libjemalloc.so.2"}) {
        record({"env", preload, structs, "tree"});
        EXPECT_EQ(top_object()["line"], marked_line("heap/structs.cpp", "tree")) << preload;
        const Json nodes = view("heap")["rows"][0];
        EXPECT_EQ(nodes["line"], marked_line("heap/structs.cpp", "tree"));
        EXPECT_NEAR(nodes["peak_bytes"].get<double>(), 500'000 * 48, 5e6);
        EXPECT_EQ(nodes["live_at_exit_bytes"], 0);
    }
    record({structs, "mass"});
    EXPECT_EQ(top_object()["line"], marked_line("heap/structs.cpp", "particles"));
}

TEST_F(Heap, OddWaysToLoadAndStartProgramsStillWork) {
    write_file(folder / "plugin.cpp",
               "#include <thread>\nstatic int once = (std::thread([] { delete[] new char[9]; }).join(), 1);\n");
    write_file(folder / "host.c",
               "#include <dlfcn.h>\n#include <unistd.h>\nint main(int count, char** words) {\nreturn count > 1 ? "
               "execvp(\"true\", words) : dlopen(\"./plugin.so\", RTLD_NOW) ? 7 : 1; }\n");
    write_file(folder / "exec.c", "int execvp(const char* file, char* const* words) { return 9; }\n");
    shell("c++ -shared -fPIC -DNDEBUG plugin.cpp -o plugin.so; cc host.c -o host; cc -shared -fPIC exec.c -o exec.so");
    expect_transparent({"env", "LD_PRELOAD=libjemalloc.so.2", "./host"}, {});
    expect_transparent({"env", "LD_PRELOAD=./exec.so", "./host", "exec"}, {});
}

TEST_F(Heap, ABuiltInAllocatorIsAnnounced) {
    write_file(folder / "own.c",
               "static char room[1 << 20];\nstatic unsigned long used;\n"
               "void* malloc(unsigned long size) { return room + (used += size + 64 - size % 64) - size; }\n"
               "void* calloc(unsigned long count, unsigned long size) { return malloc(count * size); }\n"
               "void free(void* block) {}\nint main(void) { return 4; }\n");
    shell("cc -O0 own.c -o own");
    const Result result = record({"./own"});
    EXPECT_EQ(result.status, 4);
    EXPECT_THAT(result.err, HasSubstr("allocator built in"));
    EXPECT_THAT(record({blocks, "family"}, {"--heap", "off"}).err, Not(HasSubstr("eap")));
    EXPECT_THAT(view("heap")["notes"].dump(), HasSubstr("no allocations"));
}

TEST_F(Heap, EveryThreadHasItsOwnFigures) {
    record({blocks, "threads", "8", "200000"});
    const Json threads = view("heap")["threads"];
    EXPECT_EQ(std::ranges::count_if(threads, [](const Json& row) { return row["live_at_exit_bytes_low"] >= mib; }), 8);
    const Json one = view("heap", {"--tid", threads[0]["tid"].dump()});
    EXPECT_NEAR(one["allocated_bytes"].get<double>(), 200'000 * 115.5 + mib, 6e6);
}

TEST_F(Heap, AFloodOfLargeBlocksIsThinnedAndStillAddsUp) {
    record({blocks, "flood"});
    const Json flood = chain_in("flood");
    EXPECT_LT(flood["tracked_blocks"], 100'000);
    EXPECT_NEAR(flood["allocated_bytes"].get<double>() / 3e11, 1, 0.6);
    EXPECT_EQ(top_object({"--function", "gather"})["bytes"], 64 * mib);
}

TEST_F(Heap, IntervalsCoverTheTruthAndAreAsWideAsTheFormulaSays) {
    constexpr int runs = 200;
    const std::vector<std::tuple<std::string, std::string, double>> truths{{"grow", "peak_bytes", 4e6},
                                                                           {"grow", "live_at_exit_bytes", 1e6},
                                                                           {"churn", "peak_bytes", 2e6},
                                                                           {"churn", "allocated_bytes", 40e6}};
    std::vector<int> covered(truths.size());
    for (int seed = 0; seed < runs; ++seed) {
        record({blocks, "levels"}, {"--heap-seed", std::to_string(seed), "-F", "1"});
        const Json heap = view("heap");
        for (std::size_t index = 0; const auto& [function, key, truth] : truths) {
            const Json row = row_with(heap, "function", function);
            const double low = row[key + "_low"];
            const double high = row[key + "_high"];
            covered[index++] += low <= truth && truth <= high ? 1 : 0;
            const double interval = 64 * kib;
            ASSERT_LE(high - low,
                      1.01 * (2 * 1.96 * std::sqrt(row[key].get<double>() * interval) + 1.96 * 1.96 * interval))
                << row;
        }
    }
    EXPECT_THAT(covered, testing::Each(testing::Ge(runs * 91 / 100)));
}

TEST_F(Heap, TheWantedErrorIsMet) {
    record({blocks, "levels"}, {"--heap-error", "3%", "--heap-seed", "1"});
    const Json grow = chain_in("grow");
    EXPECT_LT(grow["peak_bytes_high"].get<double>() - grow["peak_bytes_low"].get<double>(), 2 * 0.03 * 4e6);
    EXPECT_NEAR(grow["peak_bytes"].get<double>(), 4e6, 0.04 * 4e6);
    for (const Words& mistake :
         {Words{"--heap", "some"}, Words{"--heap-error", "0"}, Words{"--heap", "all", "--heap-error", "5"}}) {
        EXPECT_EQ(record({"true"}, mistake).status, 2);
    }
}

TEST_F(Heap, PeaksAgreeWithHeaptrack) {
    if (!is_installed("heaptrack") || !is_installed("sqlite3") || !is_installed("python3")) {
        GTEST_SKIP() << "it needs heaptrack, sqlite3 and python3";
    }
    for (const Words& command : {Words{"sqlite3", ":memory:",
                                       "create table t as with recursive n(i) as (select 1 union all select i + 1 from "
                                       "n where i < 200000) select i, hex(i * i) from n"},
                                 Words{"/usr/bin/python3", "-Sc",
                                       "a = [bytes(600 + i % 900) for i in range(30000)]; b = list(range(300000))"}}) {
        ASSERT_EQ(run(Words{"heaptrack", "-o", "theirs"} + command, {folder.path()}).status, 0);
        const std::string printed =
            run({"sh", "-c", "heaptrack_print theirs.* | sed -n 's/^peak heap memory consumption: //p'"},
                {folder.path()})
                .out;
        const auto theirs = static_cast<double>(parse_count(trim(printed)));
        record(command, {"--heap-seed", "1"});
        const Json ours = view("heap")["totals"][1];
        // heaptrack brings libstdc++, whose emergency pool it counts.
        EXPECT_GE(ours["peak_bytes_high"].get<double>() + 73e3, theirs) << command.front();
        EXPECT_LE(ours["peak_bytes_low"].get<double>(), theirs) << command.front();
    }
}

TEST_F(Heap, ATraceNamesBlocksToo) {
    write_file(folder / "t.c", "#include <stdlib.h>\n#include \"memsample.h\"\nstatic void __attribute__((noinline)) "
                               "fill(volatile char* block, int size) {\n"
                               "for (int i = 0; i < size; ++i) block[i] = 1; free((void*)block); }\nint main(void) {\n"
                               "fill(malloc(100), 100);\nfill(malloc(100), 70);\nmemsample_pause(); fill(malloc(100), "
                               "9); memsample_resume();\nfill(malloc(100), 30); }\n");
    shell(R"(cc -O1 -g -I "$src/../../resources/include" t.c -o t)");
    record({"./t"}, {"--trace-function", "fill"});
    std::map<int, int> stores;
    for (const Json objects = view("objects", {"--line", "t.c:4"}); const Json& row : objects["rows"]) {
        if (row["kind"] == "heap") {
            stores[row["line"]] = row["samples"];
        }
    }
    EXPECT_EQ(stores, (std::map<int, int>{{6, 100}, {7, 70}, {9, 30}}));
}

} // namespace
} // namespace memsample::test
