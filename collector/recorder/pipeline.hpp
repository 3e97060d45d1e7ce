#pragma once

#include "convert/converter.hpp"
#include "os/perf_kernel.hpp"
#include "perf/record_decoder.hpp"
#include "perf/record_sorter.hpp"
#include "recorder/live_surroundings.hpp"
#include "recorder/record_filter.hpp"
#include "represent/director.hpp"
#include "represent/sample_thinner.hpp"
#include "tracing/access_converter.hpp"
#include "working_set/page_watch.hpp"

namespace memsample {

/// Sorts, converts and writes drained records on a thread of its own, so that the thread which
/// drains the rings never waits for a disk or a binary.
class Pipeline {
public:
    /// All that follows a round's horizon goes to another file.
    struct Handover {
        SessionWriter* next;
        std::function<void(std::unique_ptr<Converter>)> retire; ///< called on the pipeline's thread
    };

    /// One drain of all rings.
    struct Round {
        Bytes records;
        std::uint64_t horizon = 0; ///< no later round holds a record from before this time
        std::optional<Counters> counters;
        std::optional<Handover> handover;
        bool is_sampling = false;
    };

    /// From `hurry` on, what is left is counted as lost, and not converted.
    Pipeline(SessionWriter& writer, RecordDecoder decoder, std::vector<EventRole> roles, SearchPaths paths,
             std::stop_token hurry);
    ~Pipeline();

    // Call these before the first round, in this order.
    RecordFilter& filter() { return filter_; }
    ProcessTable& processes() { return converter_->processes(); }
    PythonNamer& python_namer() { return converter_->python_namer(); }
    /// For --representative. The samples have windows of their own, unless there is a trace or the ranks agree.
    void thin_samples(bool picks_windows);
    /// For --working-set, before the first round. The watch starts when sampling first does.
    void watch_pages(PageWatchSettings settings, bool is_sampling);
    /// Also converts what the agents publish.
    AccessConverter& follow_agents(const Host& host, AgentLaunch& launch, const Stream& stream,
                                   const Topology& topology);

    /// While it is full, leave the rings alone: the kernel then counts what is lost.
    bool is_full() const;
    void add(Round round);
    /// What has ended its thread, if anything has. No later round is converted.
    void throw_if_failed() const;
    /// The time of the last record that it has converted.
    std::uint64_t time_reached() const { return time_reached_; }

    /// Converts all that is left, and returns the converter for it to be finished.
    Converter& finish();
    // These are for after that.
    std::uint64_t dropped_records() const { return dropped_records_; }
    std::size_t unopened_binaries() const { return surroundings_.unopened_binaries(); }
    /// After the agents' accesses are finished too: writes what --representative has held back.
    Representation finish_representation();

private:
    void note_execs(ByteSpan records);
    void run();
    void convert_rounds();
    void convert_record(std::uint64_t time, ByteSpan bytes);
    void sort(const Round& round);
    void convert(std::uint64_t horizon);
    void start_page_watch();
    void attend_to_pages(const Round& round);
    void end_page_watch();
    void hand_over(const Handover& handover);
    void note_bad_record(const std::exception& error);

    /// A round stays here while it is converted. Its handover owns the file that the converter still writes.
    std::deque<Round> rounds_;
    SessionWriter* writer_;
    std::stop_token hurry_;
    SearchPaths paths_;
    std::uint64_t start_wall_time_;
    RecordDecoder decoder_;
    std::vector<EventRole> roles_;
    LiveSurroundings surroundings_;
    RecordFilter filter_;
    std::unique_ptr<Converter> converter_;
    std::optional<SampleThinner> thinner_;
    std::unique_ptr<TraceOutlet> outlet_;
    Director* director_ = nullptr; ///< the outlet, if it is one
    std::optional<AccessConverter> accesses_;
    std::optional<PageWatchSettings> page_settings_;
    std::optional<PageWatch> page_watch_;
    RecordSorter sorter_;
    bool noted_bad_record_ = false;
    std::uint64_t dropped_records_ = 0;
    std::atomic<std::uint64_t> time_reached_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::exception_ptr failure_;
    std::size_t queued_bytes_ = 0;
    bool closed_ = false;
    std::thread thread_;
};

} // namespace memsample
