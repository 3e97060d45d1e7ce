#include "end_to_end/cli_fixture.hpp"

#include <unistd.h>

namespace memsample::test {
namespace {

class LowLimits : public RecordTest {
protected:
    Result run_under(const std::string& limit, const Words& command) const {
        fs::remove(session);
        return run(Words{"sh", "-c", "ulimit " + limit + "; exec \"$@\"", "sh"} + command, {folder.path()});
    }

    /// Returns the recorder's messages.
    std::string expect_program_as_alone(const std::string& limit) const {
        const Words probe{"sh", "-c", "ulimit -Sa; ulimit -Ha; env; ls /proc/self/fd; exit 7"};
        const Result alone = run_under(limit, probe);
        const Result recorded = run_under(limit, record_command(probe));
        EXPECT_EQ(recorded.out, alone.out) << limit;
        EXPECT_EQ(recorded.status, 7) << limit << ": " << recorded.err;
        return recorded.err;
    }

    void expect_full_recording(const std::string& limit) const {
        const Result result = run_under(limit, record_command({kernels, "0.2", "gather"}, {"-g"}));
        ASSERT_EQ(result.status, 0) << limit << ": " << result.err;
        EXPECT_EQ(view("summary")["complete"], true) << limit;
        EXPECT_EQ(view("objects")["rows"][0]["name"], "gather_array") << limit;
    }
};

class FewDescriptors : public LowLimits {
protected:
    void SetUp() override {
        if (is_sanitized) {
            GTEST_SKIP() << "the sanitizer opens a pipe to check an object's type, and takes a failure for a fault";
        }
        LowLimits::SetUp();
    }
};

TEST_F(FewDescriptors, ASoftLimitBindsOnlyTheProgram) {
    EXPECT_THAT(expect_program_as_alone("-Sn 6"), testing::Not(HasSubstr("ulimit")));
    expect_full_recording("-Sn 6");
}

TEST_F(FewDescriptors, UnderAHardLimitTheProgramRunsAndTheLimitIsNamed) {
    for (int limit = 5; limit <= 20; ++limit) {
        const std::string messages = expect_program_as_alone(fmt::format("-n {}", limit));
        EXPECT_THAT(messages, HasSubstr(fmt::format("{} open files (ulimit -n)", limit)));
        EXPECT_THAT(messages, testing::Not(HasSubstr("sysfs")));
    }
}

TEST_F(FewDescriptors, AreEnoughForSamples) {
    expect_full_recording(fmt::format("-n {}", 12 + 2 * ::sysconf(_SC_NPROCESSORS_ONLN)));
}

TEST_F(LowLimits, ASmallStackIsOnlyThePrograms) {
    for (const std::string limit : {"-s 64", "-s 40"}) {
        expect_program_as_alone(limit);
        expect_full_recording(limit);
    }
}

TEST_F(LowLimits, UnderALimitOnMemoryTheProgramRunsAndTheLimitIsNamed) {
    if (is_sanitized) {
        GTEST_SKIP() << "the sanitizer needs terabytes of address space";
    }
    for (int megabytes = 14; megabytes <= 40; ++megabytes) {
        const std::string limit = fmt::format("-v {}", megabytes * 1024);
        // Below some size, the loader can't even start the recorder. That size varies a little from run to run.
        if (run_under(fmt::format("-v {}", megabytes * 1024 - 128), {program, "--version"}).status == 0) {
            const std::string messages = expect_program_as_alone(limit);
            const bool is_whole =
                messages.find("open it with") != std::string::npos && view("summary")["complete"] == true;
            EXPECT_TRUE(is_whole || messages.find("on memory (ulimit -v)") != std::string::npos)
                << limit << ": " << messages;
        }
    }
    expect_full_recording("-v 600000");
}

} // namespace
} // namespace memsample::test
