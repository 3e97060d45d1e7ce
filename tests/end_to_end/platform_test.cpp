// Older C libraries and kernels. packaging/ has the checks that need other roots or an emulator.

#include "end_to_end/agent_fixture.hpp"
#include "support/units.hpp"

#include <regex>

namespace memsample::test {
namespace {

using AgentLibraries = AgentTest;

TEST_F(AgentLibraries, AskForNothingNewerThanGlibc228) {
    const std::regex version(R"(\b(GLIBC|GCC|GLIBCXX|CXXABI)_(\d+)\.(\d+))");
    int versions = 0;
    for (const fs::directory_entry& library : fs::directory_iterator(built("lib/memsample"))) {
        const std::string needs = run({"objdump", "--private-headers", library.path()}).out;
        for (std::sregex_iterator found(needs.begin(), needs.end(), version), end; found != end; ++found, ++versions) {
            EXPECT_TRUE(found->str(1) == "GLIBC" && std::stoi(found->str(3)) <= 28) << library << found->str();
        }
    }
    EXPECT_GE(versions, 5);
}

using Version = CliTest;

TEST_F(Version, IsTheChangelogsInTheProgramAndInThePackages) {
    const std::string changelog = read_file(source("CHANGELOG.md"));
    std::smatch heading;
    ASSERT_TRUE(std::regex_search(changelog, heading, std::regex(R"(\n## (\S+))")));
    EXPECT_EQ(memsample({"--version"}).out, fmt::format("memsample {}\n", heading.str(1)));
    EXPECT_THAT(read_file(built("CPackConfig.cmake")),
                HasSubstr(fmt::format("CPACK_PACKAGE_VERSION \"{}\"", heading.str(1))));
}

class PlatformTest : public AgentTest {
protected:
    void build_program(const std::string& flags) const {
        shell(fmt::format(R"(flags="-O2 -g {}"
            for name in early plugin; do gcc $flags -shared -fPIC -o lib$name.so "$src/platform/$name.c" || exit; done
            gcc $flags -o platform "$src/platform/platform.c" -L. -learly -ldl -pthread -Wl,-rpath,'$ORIGIN')",
                          flags));
    }

    std::string platform = folder / "platform";
};

/// The parameter is a folder of the build with another glibc; empty for the machine's own.
class UnderGlibc : public PlatformTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        PlatformTest::SetUp();
        const std::string root = built(GetParam() + "/x86_64-conda-linux-gnu/sysroot");
        if (IsSkipped() || GetParam().empty()) {
            return build_program("");
        }
        if (!fs::exists(root)) {
            GTEST_SKIP() << "there is no glibc 2.28 in " << root
                         << "; ./dev test installs it where there is micromamba";
        }
        fs::create_directory_symlink(root, folder / "root");
        fs::create_directory_symlink(root + "/lib64", folder / "glibc");
        // The program's own folder has a space in its name, so the loader is named from the working folder.
        build_program(R"(--sysroot=root -Broot/usr/lib64 -Lroot/usr/lib64 -Lroot/lib64 )"
                      R"(-Wl,--dynamic-linker=glibc/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,\$ORIGIN/glibc)");
    }
};

TEST_P(UnderGlibc, BlocksOfInitialisersThreadsAndDeeplyBoundPluginsHaveTheirSites) {
    // --mpi also preloads its library, which has to load too.
    const Result result = record({platform}, {"--mpi"});
    EXPECT_EQ(result.out, "from a shell\n0 768 0\n") << result.err;
    const Json objects = view("objects");
    for (const std::string site :
         {"allocate_early", "allocate_in_program", "allocate_in_thread", "allocate_in_plugin"}) {
        EXPECT_EQ(row_with(objects, "function", site)["bytes"], 16 * mib) << site << objects;
    }
}

TEST_P(UnderGlibc, ThreadsMayAllocateWhileLibrariesComeAndGo) {
    const Result result = record({platform, "unloads"}, {"--heap", "all"});
    EXPECT_EQ(result.out, "1000 loads\n") << result.err;
    EXPECT_THAT(view("heap").dump(), HasSubstr("churn_in_plugin"));
}

INSTANTIATE_TEST_SUITE_P(Platform, UnderGlibc, testing::Values("", "old-glibc"),
                         [](const auto& test) { return test.param.empty() ? "OfThisMachine" : "Of2018"; });

class OldKernel : public PlatformTest {
protected:
    Words environment{"LD_PRELOAD=" + built("tests/workloads/libold_kernel.so"),
                      "ASAN_OPTIONS=verify_asan_link_order=0"};
};

TEST_F(OldKernel, NoTickKillsTheProgramAfterAnExec) {
    build_program("");
    const Result result = record({platform, "execs"}, {"--reuse", "--burst-every", "1ms"}, environment);
    EXPECT_EQ(result.out, "24 survived\n") << result.err;
    EXPECT_GT(exact_stream()["samples"], 0) << untraced();
}

TEST_F(OldKernel, DoctorSaysWhatIsLeftOut) {
    const Json doctor = Json::parse(memsample({"doctor", "--format", "json"}, environment).out);
    EXPECT_EQ(doctor["agent"], "available");
    EXPECT_THAT(doctor["left_out"].dump(), HasSubstr("before Linux 5.13"));
}

} // namespace
} // namespace memsample::test
