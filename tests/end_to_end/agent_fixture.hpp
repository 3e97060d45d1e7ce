#pragma once

#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {

/// Skips where the agent can't run.
class AgentTest : public RecordTest {
protected:
    void SetUp() override;

    /// The summary's row for bursts or the trace; null if there is neither.
    Json exact_stream() const;
    /// Why things ran untraced, all in one text.
    std::string untraced() const;
    /// Expects that every thread that the timer found busy has exact accesses too. Returns how many there are.
    std::size_t expect_busy_threads_traced() const;
    /// Runs the command alone and with `options`, and expects the same output and status.
    void expect_transparent(const Words& command, const Words& options, const Words& environment = {}) const;

    std::string scenarios = built("tests/workloads/scenarios");
};

/// Whether /proc/cpuinfo lists the flag.
bool cpu_has(const std::string& flag);

} // namespace memsample::test
