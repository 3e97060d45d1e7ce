#pragma once

#include "support/file.hpp"

#include <gtest/gtest.h>

namespace memsample::test {

/// An interactive bash on a terminal of its own, which echoes nothing. Its jobs are hung up at the end.
class TerminalShell {
public:
    explicit TerminalShell(const std::filesystem::path& directory);
    TerminalShell(const TerminalShell&) = delete;
    TerminalShell& operator=(const TerminalShell&) = delete;
    ~TerminalShell();

    void type(std::string_view keys) const;
    /// Waits for `text`. Later calls look only at what follows it.
    testing::AssertionResult shows(const std::string& text);
    /// Likewise, and returns what came before it.
    std::string text_until(const std::string& text);

private:
    File master_;
    pid_t pid_ = -1;
    std::string screen_;
    std::size_t seen_ = 0;
};

} // namespace memsample::test
