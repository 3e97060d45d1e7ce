#pragma once

#include "convert/converter.hpp"
#include "recorder/file_series.hpp"
#include "recorder/pipeline.hpp"
#include "recorder/record_options.hpp"

#include <future>
#include <list>

namespace memsample {

/// What every file of a recording starts with, so that it stands alone.
struct Heading {
    Run run;
    std::vector<Cache> caches;
    std::vector<Tlb> tlbs;
    std::optional<Calibration> calibration;
    std::vector<Stream> streams;
    std::vector<Note> notes;
};

/// A message as a note of the file.
Note as_sentence(std::string text);

/// The file that a recording writes, and with --switch-output the earlier ones, each of which is finished on a thread
/// of its own.
class SessionFiles {
public:
    /// Creates the first. `stem` and `pid` are for its name. `hurry` ends the search for the names of earlier files.
    SessionFiles(const RecordOptions& options, const std::string& stem, pid_t pid, const SystemRoot& root,
                 RecordListener& listener, std::stop_token hurry);

    SessionWriter& writer() { return current_->writer; }
    /// The file, or the folder of a rotation.
    std::filesystem::path path() const { return series_ ? series_->folder() : current_->path; }

    void start(Heading heading);
    /// Starts the next file, for what follows `time`. Throws if it can't be created.
    Pipeline::Handover rotate(std::uint64_t time);
    /// Once the pipeline has finished.
    void wait_for_earlier_files() { closing_.clear(); }
    /// Returns the totals of all files. A file with no ending is known to its readers as incomplete.
    WrittenTotals close(const std::optional<Ending>& ending);

    std::uint32_t count() const { return std::max(heading_.run.sequence, 1U); }

private:
    struct Output {
        Output(std::filesystem::path name, File file, std::uint64_t size_limit)
            : path(std::move(name)), writer(ChunkWriter(std::move(file), size_limit)) {}
        std::filesystem::path path;
        SessionWriter writer;
    };

    void write_heading();
    void retire(const std::shared_ptr<Output>& output, std::unique_ptr<Converter> converter, std::uint64_t time);
    void close(Output& output, const std::optional<Ending>& ending);

    const RecordOptions& options_;
    RecordListener& listener_;
    std::stop_token hurry_;
    std::optional<FileSeries> series_;
    std::shared_ptr<Output> current_;
    Heading heading_;
    std::mutex mutex_;
    WrittenTotals totals_;
    std::atomic<std::uint64_t> retired_ = 0;
    std::list<std::future<void>> closing_;
};

} // namespace memsample
