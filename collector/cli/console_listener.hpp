#pragma once

#include "cli/console.hpp"
#include "os/inherited_descriptors.hpp"
#include "recorder/recorder.hpp"

namespace memsample {

/// Tells of a recording on stderr, and leaves the other descriptors that this process inherited to the program.
class ConsoleListener final : public RecordListener {
public:
    /// `own_descriptors` are those that the recorder needs too.
    ConsoleListener(bool quiet, std::set<int> own_descriptors)
        : quiet_(quiet), own_descriptors_(std::move(own_descriptors)) {}

    void forked() override { inherited_.emplace(own_descriptors_); }
    void started(const std::string& explanation) override;
    void running(pid_t program) override { inherited_->follow(program); }
    void warned(const std::string& warning) override { tell(warning); }
    void tracing(std::uint64_t elapsed, const WrittenTotals& totals) override;
    void finishing(std::string_view activity, double fraction) override;
    void rotated(const std::filesystem::path& path, const WrittenTotals& totals) override;
    void finished(const RecordOutcome& outcome) override;

private:
    void tell(std::string_view message);
    void explain_emptiness(const RecordOutcome& outcome);

    bool quiet_;
    std::set<int> own_descriptors_;
    std::optional<InheritedDescriptors> inherited_;
    std::uint64_t next_progress_at_ = 0;
    std::string activity_;
    std::optional<Progress> progress_;
};

} // namespace memsample
