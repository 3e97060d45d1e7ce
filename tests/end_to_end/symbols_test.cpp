#include "end_to_end/cli_fixture.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace memsample::test {
namespace {

class Symbols : public RecordTest {
protected:
    /// Builds `app` with its debug info moved to `app.debug`.
    void build_stripped(const std::string& flags = "") const {
        shell("cc -O2 -g " + flags + " \"$src/table.c\" -o app; objcopy --only-keep-debug app app.debug; strip app");
    }

    std::string build_id() const {
        const std::string notes = run({"readelf", "-n", folder / "app"}).out;
        return std::string(trim(split(notes.substr(notes.find("Build ID:") + 9), '\n').front()));
    }

    void expect_full_names() const {
        const Json row = view("code", {"--object", "hot_table"})["rows"][0];
        EXPECT_EQ(row["function"], "read_entry");
        EXPECT_EQ(row["line"], marked_line("table.c", "hot"));
        EXPECT_EQ(row["file"], source("tests/workloads/table.c"));
        EXPECT_EQ(view("code", {"--by", "function,caller", "--object", "hot_table"})["rows"][0]["caller"],
                  "walk_table");
        EXPECT_EQ(view("objects")["rows"][0]["name"], "hot_table");
    }

    void expect_no_names() const {
        const Json row = view("code")["rows"][0];
        EXPECT_TRUE(row["function"].is_null()) << row;
        EXPECT_THAT(row["label"].get<std::string>(), testing::StartsWith("app+0x"));
        EXPECT_EQ(view("objects")["rows"][0]["name"], "[static data of app]");
    }
};

TEST_F(Symbols, EveryWayOfBuildingGivesTheSameNames) {
    for (const std::string flags :
         {"-pie -fPIE", "-no-pie -fno-PIE", "-static", "-static-pie -fPIE", "-gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf",
          "-gz", "-flto", "-fuse-ld=gold", "-Wl,--build-id=none", "-Wl,-z,noseparate-code"}) {
        SCOPED_TRACE(flags);
        shell("cc -O2 -g " + flags + " \"$src/table.c\" -o app");
        record({"./app"});
        expect_full_names();
    }
}

TEST_F(Symbols, ClangsDebugInfoGivesTheSameNames) {
    if (!is_installed("clang")) {
        GTEST_SKIP() << "clang is not installed";
    }
    shell("clang -O2 -g \"$src/table.c\" -o app");
    record({"./app"});
    expect_full_names();
}

TEST_F(Symbols, FortranModulesAndCommonBlocks) {
    if (!is_installed("gfortran")) {
        GTEST_SKIP() << "gfortran is not installed";
    }
    shell("gfortran -O2 -g \"$src/fields.f90\" -o app");
    record({"./app"});
    const Json objects = view("objects")["rows"];
    EXPECT_THAT((Words{objects[0]["name"], objects[1]["name"]}),
                testing::UnorderedElementsAre("grid::pressure", "state::density"));
    const Json row = view("code", {"--object", "density"})["rows"][0];
    EXPECT_EQ(row["function"], "grid::probe");
    EXPECT_EQ(row["line"], marked_line("fields.f90", "hot"));
}

TEST_F(Symbols, ADebuglinkIsFollowedWithOrWithoutABuildId) {
    for (const std::string flags : {"", "-Wl,--build-id=none"}) {
        build_stripped(flags);
        shell("mkdir -p .debug; mv app.debug .debug/info; objcopy --add-gnu-debuglink=.debug/info app");
        record({"./app"});
        expect_full_names();

        shell("cc -O1 -g " + flags + " \"$src/table.c\" -o .debug/info");
        record({"./app"});
        expect_no_names();
        EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("another build"));
    }
}

TEST_F(Symbols, ABuildIdFileIsFound) {
    build_stripped();
    const std::string id = build_id();
    shell(fmt::format(
        "mkdir -p root/usr/lib/debug/.build-id/{0}; mv app.debug root/usr/lib/debug/.build-id/{0}/{1}.debug",
        id.substr(0, 2), id.substr(2)));
    record({"./app"}, {"--symfs", "root"});
    expect_full_names();
}

TEST_F(Symbols, SymbolizeAddsNamesLaterWithOnlyTheDebugFile) {
    for (const std::string flags : {"-pie", "-no-pie"}) {
        build_stripped(flags);
        shell("mkdir -p wrong right/deep; mv app.debug right/deep/anything; cc -O1 -g \"$src/table.c\" -o "
              "wrong/app.debug");
        record({"./app"});
        fs::remove(folder / "app");
        const std::uint64_t before = samples();

        EXPECT_THAT(memsample({"symbolize", session, "--debug-dir", "wrong"}).err, HasSubstr("another build"));
        expect_no_names();
        EXPECT_EQ(memsample({"symbolize", session, "--debug-dir", "right"}).status, 0);
        expect_full_names();
        EXPECT_EQ(samples(), before);
        EXPECT_EQ(view("summary")["complete"], true);

        const std::string named = read_file(session);
        memsample({"symbolize", session, "--debug-dir", "right"});
        EXPECT_EQ(read_file(session), named);
    }
}

TEST_F(Symbols, NamesSurviveARebuildDuringTheRunAndDeletionAfterIt) {
    shell("cc -O2 -g \"$src/table.c\" -o app; cc -O2 -g -DTABLE=new_table -DWALK=new_walk \"$src/table.c\" -o next");
    record({"sh", "-c", "./app; mv next app; ./app; rm app"});
    EXPECT_EQ(view("code", {"--object", "hot_table", "--by", "caller"})["rows"][0]["caller"], "walk_table");
    EXPECT_EQ(view("code", {"--object", "new_table", "--by", "caller"})["rows"][0]["caller"], "new_walk");
}

TEST_F(Symbols, ALibraryThatTakesAnUnloadedOnesAddressKeepsItsOwnSamples) {
    shell("for n in a b; do cc -O2 -g -shared -fPIC -DLIBRARY -DTABLE=table_$n -DWALK=walk_$n \"$src/table.c\" -o "
          "lib$n.so; done");
    const Words addresses =
        split(record({behaviours, "dlopen", "./liba.so", "walk_a", "./libb.so", "walk_b"}).out, '\n');
    ASSERT_EQ(addresses.at(0), addresses.at(1));
    for (const std::string name : {"a", "b"}) {
        const Json rows = view("code", {"--by", "module", "--object", "table_" + name})["rows"];
        ASSERT_EQ(rows.size(), 1U);
        EXPECT_EQ(rows[0]["module"], folder / ("lib" + name + ".so"));
        EXPECT_GT(rows[0]["samples"], 100);
    }
}

TEST_F(Symbols, AProcessInAnotherMountNamespaceKeepsItsNamesAfterItExits) {
    shell("mkdir private; cc -O2 -g \"$src/table.c\" -o app");
    const Words unshare{"unshare", "--map-root-user", "--mount", "sh", "-c"};
    if (run(unshare + Words{"mount -t tmpfs none private"}, {folder.path()}).status != 0) {
        GTEST_SKIP() << "mount namespaces can't be made here";
    }
    // Outside, another program lies at the same path.
    fs::copy(kernels, folder / "private/app");
    record(Words{"sh", "-c", "\"$@\"; sleep 0.2", "sh"} + unshare +
           Words{"mount -t tmpfs none private; mv app private; private/app"});
    expect_full_names();
}

TEST_F(Symbols, GeneratedCodeIsNamedFromItsMapOrElseLabelled) {
    const Result result = record({behaviours, "jit", "Compiled.loop (int)"});
    fs::remove(trim(result.out));
    EXPECT_EQ(view("code")["rows"][0]["function"], "Compiled.loop (int)");
    record({behaviours, "jit"});
    EXPECT_EQ(view("code")["rows"][0]["label"], "[anonymous code]");
}

TEST_F(Symbols, DebuginfodIsAskedOnlyWhereItsUrlsAreSet) {
    build_stripped();
    shell(fmt::format("mkdir -p server/buildid/{0}; mv app.debug server/buildid/{0}/debuginfo", build_id()));
    const std::string cache = "DEBUGINFOD_CACHE_PATH=" + folder / "cache";
    record({"./app"}, {}, {cache});
    expect_no_names();
    EXPECT_FALSE(fs::exists(folder / "cache"));
    record({"./app"}, {}, {cache, "DEBUGINFOD_URLS=file:///proc/self/cwd/server"});
    expect_full_names();
}

TEST_F(Symbols, ASilentDebuginfodServerTimesOutAndLosesNoSamples) {
    const File server(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    ASSERT_EQ(::bind(server.descriptor(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ::listen(server.descriptor(), 8);
    ::getsockname(server.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
    build_stripped();
    fs::remove(folder / "app.debug");
    record({"sh", "-c", "for i in 1 2 3 4 5 6; do ./app; done"}, {},
           {"DEBUGINFOD_CACHE_PATH=" + folder / "cache", "DEBUGINFOD_TIMEOUT=2", "no_proxy=*",
            fmt::format("DEBUGINFOD_URLS=http://127.0.0.1:{}", ntohs(address.sin_port))});
    const Json summary = view("summary");
    EXPECT_THAT(summary["notes"].dump(), HasSubstr("timed out"));
    EXPECT_LT(summary["rows"][0]["lost"], 10);
    EXPECT_GT(summary["rows"][0]["samples"], 1500);
}

} // namespace
} // namespace memsample::test
