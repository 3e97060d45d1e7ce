#pragma once

#include "represent/director.hpp"
#include "represent/marker_watch.hpp"
#include "represent/open_probe.hpp"

#include <atomic>
#include <future>

namespace memsample {

/// Tells the agents when to trace: from the start, and then in the probes that the schedule asks for. It writes a few
/// windows of each probe, and weighs them by the time that the program spent likewise.
class TraceDirector final : public Director {
public:
    struct Controls {
        std::function<void(bool)> set_tracing;
        std::function<void()> flush; ///< makes the open chunks arrive
    };

    TraceDirector(SessionWriter& writer, PerfKernel& kernel, Stream stream, const SiteCodes& codes, Controls controls);
    ~TraceDirector() override { hold_cuttings(false); }

    bool is_open() const override { return probe_ && !probe_->is_stopped(); }
    void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) override;
    bool take_sample(const Sample& sample, const SampleOrigin& origin) override;
    void advance(std::uint64_t time) override;
    Representation finish() override;

private:
    /// The windows of a probe, by thread, while another thread cuts them.
    struct Cutting {
        ProbeRecord* record = nullptr;
        std::future<std::vector<std::vector<CutWindow>>> windows;
    };

    void start_probe(ProbeCause cause);
    void seal();
    void record_probe();
    void hold_cuttings(bool is_held);
    void start_cutting(ProbeRecord& record, const std::vector<Id>& threads);
    void collect();
    Representation write_weights();

    SessionWriter& writer_;
    Stream stream_;
    const SiteCodes& codes_;
    Controls controls_;
    NativeSamples samples_;
    ProbeRecords records_;
    ProbeSchedule schedule_{samples_, records_};
    MarkerWatch watch_;
    std::optional<PeriodPrint> last_period_; ///< of the last record, if that is of one thread and all iterations
    std::atomic<bool> are_cuttings_held_ = false;
    std::deque<Cutting> cuttings_;
    Id last_window_ = 0;
    std::uint64_t run_start_ = 0;
    std::uint64_t probe_start_ = 0;
    std::uint64_t weighed_at_ = 0; ///< on the native clock
    std::optional<OpenProbe> probe_;
};

} // namespace memsample
