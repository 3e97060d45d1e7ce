#pragma once

#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {

/// Records processes that the test has started itself.
class AttachTest : public RecordTest {
protected:
    /// Starts a program, and waits until it says "ready".
    std::unique_ptr<Subprocess> start(const Words& command) const {
        auto process = std::make_unique<Subprocess>(command, Launch{folder.path()});
        EXPECT_TRUE(eventually([&] { return process->out().find("ready") != std::string::npos; })) << process->err();
        return process;
    }

    /// Starts a recorder, and waits until it samples.
    std::unique_ptr<Subprocess> start_recorder(const Words& options) const {
        auto recorder = std::make_unique<Subprocess>(record_command({}, options), Launch{folder.path()});
        EXPECT_TRUE(eventually([&] { return samples_so_far() > 0; })) << recorder->err();
        return recorder;
    }

    static std::string pid_of(const std::unique_ptr<Subprocess>& process) { return std::to_string(process->pid()); }

    std::string server = built("tests/workloads/server");
};

/// Skips without the right to sample the whole machine.
class MachineTest : public AttachTest {
protected:
    void SetUp() override {
        AttachTest::SetUp();
        if (const Result probe = memsample({"record", "-a", "-o", "/dev/null", "true"});
            probe.err.find("perf_event_paranoid") != std::string::npos) {
            GTEST_SKIP() << probe.err;
        }
    }
};

} // namespace memsample::test
