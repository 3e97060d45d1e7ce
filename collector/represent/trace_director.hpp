#pragma once

#include "represent/marker_watch.hpp"
#include "represent/probe_schedule.hpp"
#include "represent/representation.hpp"
#include "tracing/trace_outlet.hpp"

#include <future>

namespace memsample {

/// Tells the agents when to trace: from the start, and then in the probes that the schedule asks for. It writes a few
/// windows of each probe, and weighs them by the time that the program spent likewise.
class TraceDirector final : public TraceOutlet {
public:
    struct Controls {
        std::function<void(bool)> set_tracing;
        std::function<void()> flush; ///< makes the open chunks arrive
    };

    TraceDirector(SessionWriter& writer, PerfKernel& kernel, Stream stream, const SiteCodes& codes, Controls controls);

    bool is_open() const override { return probe_ && !probe_->is_stopped; }
    bool may_lag() const override { return false; }
    void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) override;
    void add(const Sample& sample, const SampleOrigin& origin) { samples_.add(sample, origin); }
    /// After each round of records.
    void advance();
    Representation finish();

private:
    struct Probe {
        ProbeProgress progress;
        std::uint64_t clock = 0; ///< the native one, when it was started
        std::map<Id, ThreadProbe> threads;
        std::map<Id, std::uint32_t> tids;
        Id lead = 0;             ///< the thread with most rows
        std::uint64_t start = 0; ///< of its first access
        bool is_stopped = false;
    };
    /// The windows of a probe, by thread, while another thread cuts them.
    struct Cutting {
        ProbeRecord* record = nullptr;
        std::future<std::vector<std::vector<CutWindow>>> windows;
    };

    void start_probe(ProbeCause cause);
    void stop_if_enough();
    void seal();
    void start_cutting(ProbeRecord& record, const std::vector<Id>& threads);
    void collect();
    Representation write_weights();

    SessionWriter& writer_;
    Stream stream_;
    const SiteCodes& codes_;
    Controls controls_;
    SiteAccesses sites_;
    NativeSamples samples_;
    ProbeRecords records_;
    ProbeSchedule schedule_{samples_, records_};
    MarkerWatch watch_;
    std::deque<Cutting> cuttings_;
    Id last_window_ = 0;
    std::uint64_t run_start_ = 0;
    std::uint64_t weighed_at_ = 0; ///< on the native clock
    std::optional<Probe> probe_;
};

} // namespace memsample
