#pragma once

#include "represent/representation.hpp"
#include "represent/window_weights.hpp"
#include "tracing/trace_outlet.hpp"

#include <deque>
#include <future>

namespace memsample {

/// Tells the agents when to trace: from the start, and then in one probe for each behaviour, renewed ever more
/// seldom. It writes a few windows of each probe, and weighs them by the time that the program spent likewise.
class TraceDirector final : public TraceOutlet {
public:
    struct Controls {
        std::function<void(bool)> set_tracing;
        std::function<void()> flush; ///< makes the open chunks arrive
    };

    TraceDirector(SessionWriter& writer, PerfKernel& kernel, Stream stream, const Behaviours& behaviours,
                  Controls controls);

    bool is_open() const override { return probe_ && !probe_->is_sealed; }
    bool may_lag() const override { return false; }
    void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) override;
    void add(const Slice& slice);
    Representation finish();

private:
    struct Probe {
        bool is_opening = false;
        bool is_renewal = false;
        std::uint32_t behaviour = 0;
        std::map<Id, ThreadProbe> threads;
        Id lead = 0; ///< the thread with most rows
        std::uint32_t lead_tid = 0;
        std::uint64_t rows = 0;
        std::uint64_t bytes = 0;
        std::uint64_t start = 0; ///< of its first access
        std::uint64_t stopped_at = 0;
        bool is_sealed = false;                                   ///< all that was under way has arrived
        std::future<std::vector<std::vector<CutWindow>>> windows; ///< by thread; last, as its work reads the rest
    };
    struct Progress {
        std::uint64_t native_time = 0;
        std::uint64_t unclaimed_time = 0; ///< before it had a probe
        std::uint64_t probed_at = 0;      ///< its native time then
        ProbeRecord* record = nullptr;
    };

    void start_probe(std::uint32_t behaviour, bool is_renewal);
    bool has_enough() const;
    void stop_tracing();
    void seal();
    void collect();
    std::uint32_t behaviour_like(const Signature& traced, std::uint32_t expected) const;
    void consider_probe(const Slice& slice);
    Representation write_weights();

    SessionWriter& writer_;
    PerfKernel& kernel_;
    Stream stream_;
    const Behaviours& behaviours_;
    Controls controls_;
    SiteAccesses sites_;
    std::deque<ProbeRecord> records_;            ///< the last is the open probe's, if there is one
    std::map<std::uint32_t, Progress> progress_; ///< by behaviour
    Id last_window_ = 0;
    std::uint64_t run_start_ = 0;
    std::uint64_t probing_time_ = 0;
    std::uint64_t native_time_ = 0;
    std::uint64_t weighed_at_ = 0; ///< the native time then
    std::optional<Probe> probe_;
};

} // namespace memsample
