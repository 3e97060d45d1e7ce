// Allocations and frees that go past the exported hooks, and what an allocator does inside them.

#include "end_to_end/agent_fixture.hpp"
#include "support/units.hpp"

namespace memsample::test {
namespace {

using Sizes = std::multiset<std::uint64_t>;

Sizes operator|(Sizes some, const Sizes& more) {
    some.insert(more.begin(), more.end());
    return some;
}

class Allocators : public AgentTest {
protected:
    /// Expects exactly these blocks of the workloads' sizes, of which those that end in 1 were never freed.
    void expect_blocks(const Sizes& wanted) const {
        constexpr std::uint64_t smallest = 100'000;
        const Json heap = view("heap");
        Sizes sizes;
        for (const Json& block : heap["blocks"]) {
            if (const std::uint64_t size = block["bytes"]; size >= smallest) {
                sizes.insert(size);
                EXPECT_EQ(block["freed_s"].is_null(), size % 10 == 1) << size;
            }
        }
        EXPECT_EQ(sizes, wanted);
        EXPECT_EQ(heap["complete"], true) << heap["notes"];
    }

    Json block_of(std::uint64_t size) const {
        const Json blocks = view("heap")["blocks"];
        const auto found = std::ranges::find_if(blocks, [&](const Json& block) { return block["bytes"] == size; });
        return found != blocks.end() ? *found : Json();
    }

    void build_plugin(const std::string& flags) const {
        write_file(folder / "dependency.c",
                   "#include <stdlib.h>\nvoid* allocate_in_dependency(size_t size) { return malloc(size); }\n");
        shell("mkdir -p lib; cc -O1 -g -shared -fPIC dependency.c -o lib/libdependency.so " + flags +
              "; c++ -O1 -g -shared -fPIC \"$src/heap/plugin.cpp\" -o lib/libplugin.so -Llib -ldependency "
              "-Wl,-rpath,'$ORIGIN' " +
              flags + "; cc -O1 -g \"$src/heap/plugin_host.c\" -o host -Wl,-rpath,'$ORIGIN/lib'");
    }

    void build_entry_points(const std::string& flags) const {
        shell("test -e entries.o || c++ -O1 -g -fPIC -c \"$src/heap/entry_points.cpp\" -o entries.o; "
              "c++ entries.o -o entries -Wl,--no-as-needed " +
              flags);
    }

    /// Runs an allocator's part of entry_points.cpp, with the allocator linked in two ways and preloaded.
    void expect_entry_points(const std::string& library, const std::string& part, const Sizes& wanted,
                             const Words& environment = {"CAN_THROW=1"}) const {
        for (const std::string& flags : {"-l:" + library, "-Wl,-z,now -l:" + library, std::string()}) {
            SCOPED_TRACE(flags);
            build_entry_points(flags);
            expect_transparent(Words{"env", "LD_PRELOAD=" + (flags.empty() ? library : "")} + environment +
                                   Words{"./entries", part},
                               {"--heap", flags.empty() ? "all" : "sampled"});
            expect_blocks(wanted | of_operators);
        }
    }

    static std::uint64_t unseen_line(const std::string& mark) { return marked_line("heap/unseen.c", mark); }

    const Sizes of_operators{310'001, 310'002, 320'001, 320'192};
    const Sizes of_plugin{110'001, 110'002, 120'001, 120'002, 130'001, 140'001, 140'002, 150'001,
                          150'002, 160'001, 160'002, 170'001, 170'002, 180'002, 190'002};
};

TEST_F(Allocators, APluginIsSeenHoweverItIsBound) {
    for (const std::string flags : {"", "-fno-plt -Wl,--hash-style=sysv"}) {
        build_plugin(flags);
        for (const Words& way : {Words{"deep", "lazy"}, {"deep", "now"}, {"namespace", "lazy"}, {"namespace", "now"}}) {
            SCOPED_TRACE(flags + " " + join(way, " "));
            expect_transparent(Words{"./host"} + way + Words{"1"}, {});
            expect_blocks(of_plugin);
            EXPECT_EQ(block_of(120'001)["line"], marked_line("heap/plugin.cpp", "calloc"));
        }
    }
    for (const Words& mode : {Words{"--reuse", "--burst-every", "1ms"}, Words{"--trace"}}) {
        expect_transparent({"./host", "namespace", "lazy", "1"}, mode);
        expect_blocks(of_plugin);
    }
}

TEST_F(Allocators, APluginIsSeenEachTimeThatItIsLoaded) {
    build_plugin("");
    for (const std::string way : {"deep", "namespace"}) {
        expect_transparent({"./host", way, "now", "3"}, {});
        expect_blocks(of_plugin | Sizes{110'001, 110'001, 110'002, 110'002});
    }
}

TEST_F(Allocators, APluginKeepsTheAllocatorThatItHasAlone) {
    if (!has_library(mimalloc_library())) {
        GTEST_SKIP() << "mimalloc is not installed";
    }
    build_plugin("");
    const Words command{"env", "LD_PRELOAD=" + mimalloc_library(), "./host", "deep", "now", "1"};
    EXPECT_EQ(record(command).out, "from glibc: plugin 1, host 0\n");
    expect_blocks(of_plugin);

    // Now the plugin brings the other allocator.
    build_plugin("-Wl,--no-as-needed -l:" + mimalloc_library());
    EXPECT_EQ(record({"./host", "deep", "lazy", "1"}).out, "from glibc: plugin 0, host 1\n");
    expect_blocks(of_plugin);
}

TEST_F(Allocators, GlibcsOtherNamesAreSeenAndNoNameIsAdded) {
    for (const std::string flags : {"", "-no-pie -Wl,-z,now"}) {
        build_entry_points(flags);
        expect_transparent({"./entries", "glibc"}, {}, {"CAN_THROW=1"});
        expect_blocks(of_operators | Sizes{110'001, 110'002, 120'001, 120'002, 130'002, 140'002, 150'001, 150'002});
    }
}

TEST_F(Allocators, JemallocsEntryPointsAreSeen) {
    if (!has_library("libjemalloc.so.2")) {
        GTEST_SKIP() << "jemalloc is not installed";
    }
    expect_entry_points("libjemalloc.so.2", "jemalloc",
                        {110'002, 210'001, 120'002, 130'002, 140'002, 140'011, 150'002});
}

TEST_F(Allocators, TcmallocsEntryPointsAreSeen) {
    if (!has_library("libtcmalloc_minimal.so.4")) {
        GTEST_SKIP() << "tcmalloc is not installed";
    }
    // It prints a warning with addresses before it throws.
    expect_entry_points("libtcmalloc_minimal.so.4", "tcmalloc", {110'002, 210'001, 120'002, 130'002, 140'001}, {});
}

TEST_F(Allocators, MimallocsEntryPointsAreSeen) {
    if (!has_library(mimalloc_library())) {
        GTEST_SKIP() << "mimalloc is not installed";
    }
    // Built as C, it aborts where it should throw.
    expect_entry_points(mimalloc_library(), "mimalloc", {110'001, 110'002, 120'002, 210'021, 130'002, 340'002}, {});

    build_entry_points("");
    expect_transparent({"./entries", "late", mimalloc_library()}, {});
    expect_blocks(of_operators | Sizes{110'001, 110'002});
}

TEST_F(Allocators, MimallocsNewerEntryPointsAreSeen) {
    if (!has_library(mimalloc_library())) {
        GTEST_SKIP() << "mimalloc is not installed";
    }
    build_entry_points("-l:" + mimalloc_library());
    if (run({folder / "entries", "newer"}).out.ends_with("too old\n")) {
        GTEST_SKIP() << "this mimalloc has no heaps of threads";
    }
    expect_entry_points(mimalloc_library(), "newer", {110'002, 210'001, 120'002, 220'001, 130'002}, {});
}

TEST_F(Allocators, AnUnknownAllocatorCountsOnceAndItsSizedFreesAreSeen) {
    // Without unwind tables, no call chain leads through it.
    for (const std::string flags : {"-O2", "-O0", "-O0 -fno-asynchronous-unwind-tables"}) {
        SCOPED_TRACE(flags);
        const std::string compile = "cc -fno-builtin -shared -fPIC \"$src/heap/odd_allocator.c\" ";
        shell(fmt::format("{0} -O1 -DSTORE -o libstore.so; {0} {1} -o libodd.so -L. -lstore -Wl,-rpath,'$ORIGIN'",
                          compile, flags));
        build_entry_points("-L. -lodd -Wl,-rpath,'$ORIGIN'");
        expect_transparent({"./entries", "sized"}, {});
        expect_blocks(of_operators | Sizes{110'001, 110'002, 120'002});
        EXPECT_EQ(view("heap")["totals"][2]["allocated_bytes"], 0);
    }
}

TEST_F(Allocators, TakingTheAddressOfCallocIsNoAllocatorOfOnesOwn) {
    write_file(folder / "a.c", "#include <stdlib.h>\nint main(void) { void* (*volatile get)(size_t, size_t) = calloc;\n"
                               "return get(110001, 1) == 0; }\n");
    shell("cc -fno-pie -no-pie a.c -o a");
    ASSERT_EQ(record({"./a"}).status, 0);
    expect_blocks({110'001});
}

TEST_F(Allocators, ALineThatAllocatesAndMapsHasARowForEach) {
    shell("cc -O1 -g \"$src/heap/unseen.c\" -o unseen");
    record({"./unseen", "both"});
    const Json heap = view("heap");
    std::map<std::string, std::uint64_t> by_kind;
    std::set<std::string> names;
    for (const Json& row : heap["rows"]) {
        if (row["line"] == unseen_line("both")) {
            by_kind[row["kind"]] += row["peak_bytes"].get<std::uint64_t>();
            names.insert(row["name"].get<std::string>());
        }
    }
    EXPECT_EQ(by_kind, (std::map<std::string, std::uint64_t>{{"malloc", 3 * mib}, {"mmap", 6 * mib}}));
    EXPECT_EQ(names.size(), 2);
    EXPECT_EQ(heap["totals"][1]["peak_bytes"], 3 * mib);
    EXPECT_EQ(heap["totals"][2]["peak_bytes"], 11 * mib);
}

TEST_F(Allocators, AFreeThatNoHookSeesIsFoundByItsOverlap) {
    shell("cc -O1 -g \"$src/heap/unseen.c\" -o unseen; "
          "nm -D \"$(cc -print-file-name=libc.so.6)\" | awk '$3 ~ /^free@/ { printf $1 }' > distance");
    const Result result = record({"./unseen", "free", read_file(folder / "distance")}, {"--trace-function", "touch"});
    ASSERT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr("where no hook saw it"));
    std::map<std::string, int> stores;
    for (const Json objects = view("objects"); const Json& row : objects["rows"]) {
        if (row["kind"] == "heap") {
            stores[row["name"]] = row["samples"];
        }
    }
    const std::string second = fmt::format("main (unseen.c:{})", unseen_line("second"));
    EXPECT_EQ(stores, (std::map<std::string, int>{{"[heap]", 1000}, {second, 1000}}));
    EXPECT_EQ(view("heap")["complete"], false);
    EXPECT_TRUE(view("heap")["rows"][0]["peak_bytes_high"].is_null());
    EXPECT_THAT(memsample({"report", session, "--view", "heap"}).out, testing::Not(HasSubstr("exact")));
}

TEST_F(Allocators, NoBlockIsBlamedOnceTheAgentHasStopped) {
    shell("cc -O1 -g \"$src/heap/unseen.c\" -o unseen");
    ASSERT_EQ(record({"./unseen", "filter"}, {"--source", "faults"}).status, 0);
    const Json top = view("objects")["rows"][0];
    EXPECT_THAT(top["name"].get<std::string>(), testing::StartsWith("[anonymous"));
    EXPECT_EQ(view("heap")["rows"][0]["line"], unseen_line("before the filter"));
    EXPECT_EQ(view("heap")["complete"], false);
}

TEST_F(Allocators, TheProgramsOwnOperatorNewIsPartOfTheAllocator) {
    const std::map<std::uint64_t, std::string> marks{{110'001, "plain"},        {120'001, "array"},
                                                     {102'400, "aligned"},      {130'001, "member"},
                                                     {260'002, "member array"}, {140'001, "string"}};
    for (const std::string flags : {"-g -O0 -DINLINING=noinline", "-g -O2 -DINLINING=noinline",
                                    "-g -O2 -DINLINING=always_inline -fno-plt", "-O2 -DINLINING=noinline"}) {
        SCOPED_TRACE(flags);
        shell("c++ -std=c++17 " + flags + " \"$src/heap/own_new.cpp\" -o app");
        ASSERT_EQ(record({"./app"}).status, 0);
        for (const auto& [size, mark] : marks) {
            const Json block = block_of(size);
            EXPECT_EQ(block["function"], "main") << mark;
            EXPECT_EQ(block["line"], flags.starts_with("-g") ? Json(marked_line("heap/own_new.cpp", mark)) : Json())
                << mark;
        }
        EXPECT_THAT(block_of(150'001)["function"].get<std::string>(), testing::StartsWith("take"));
    }
}

} // namespace
} // namespace memsample::test
