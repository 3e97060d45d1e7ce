#pragma once

#include "cli/console.hpp"
#include "recorder/recorder.hpp"

namespace memsample {

/// Tells of a recording on stderr.
class ConsoleListener final : public RecordListener {
public:
    explicit ConsoleListener(bool quiet) : quiet_(quiet) {}

    void started(const std::string& explanation) override;
    void warned(const std::string& warning) override { say(warning); }
    void naming(double fraction) override;
    void rotated(const std::filesystem::path& path, const WrittenTotals& totals) override;
    void finished(const RecordOutcome& outcome) override;

private:
    bool quiet_;
    std::optional<Progress> progress_;
};

} // namespace memsample
