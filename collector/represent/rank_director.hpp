#pragma once

#include "represent/agreed_trace.hpp"
#include "represent/call_folder.hpp"
#include "represent/director.hpp"
#include "tracing/rank_listener.hpp"

#include <future>

namespace memsample {

/// The recorder's side of --agree, in the place of a TraceDirector. It decides nothing: it publishes what the rank
/// does, and stores the windows that the rank's agent announces. Outside those, calls of MPI are folded.
class RankDirector final : public Director, public RankListener {
public:
    struct Controls {
        std::function<void()> stop_tracing;
        std::function<void()> flush; ///< makes the open chunks arrive
    };

    RankDirector(SessionWriter& writer, agent::WorkBoard& board, const SiteCodes& codes, bool is_trace,
                 Controls controls)
        : writer_(writer), codes_(codes), is_trace_(is_trace), controls_(std::move(controls)), meter_(board),
          folder_(writer) {}

    bool is_open() const override { return trace_ && !cutting_.valid(); }
    void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) override;

    void take_call(Message message, std::uint32_t tid, const agent::Steps& steps) override;
    void take_event(const agent::AgreementEvent& event, std::uint64_t time) override;

    bool take_sample(const Sample& sample, const SampleOrigin& origin) override;
    void advance(std::uint64_t time) override;
    Representation finish() override;
    /// A rank that agrees has so few rows that the heads of its chunks would be most of its file.
    std::uint64_t next_flush_interval(std::uint64_t last) const override { return std::min(16 * last, 60 * second); }

private:
    /// From its warm-up until it is stored.
    struct OpenWindow {
        agent::RankRole role;
        std::uint64_t first_step = 0;
        std::uint64_t steps = 0;
        AgreedWindow row;          ///< its start and its end are 0 until they come
        std::uint64_t samples = 0; ///< that were kept
        std::uint64_t period = 0;  ///< of an iteration, before the window
        double step_time = 0;      ///< the CPU time of a step, likewise
    };

    void settle(std::uint32_t choice, std::uint64_t time);
    void end_window(std::uint64_t step, std::uint64_t time);
    void start_cutting();
    void store_trace();
    /// Gives a window what the agreement knows of it.
    void label(DetailWindow& window) const;
    void write_weights();

    SessionWriter& writer_;
    const SiteCodes& codes_;
    bool is_trace_;
    Controls controls_;
    WorkMeter meter_;
    CallFolder folder_;
    ChoiceLedger ledger_;
    Representation kept_;
    std::uint64_t mpi_starts_at_ = 0;
    bool has_mpi_ended_ = false;
    bool has_agreed_ = false;
    bool weighs_time_ = false;
    std::uint64_t settled_at_ = 0;
    std::uint64_t weigh_at_ = 0;
    WorkMeter::Period last_period_;
    std::uint64_t last_period_time_ = 0;
    std::optional<OpenWindow> window_;
    std::optional<AgreedTrace> trace_;
    SiteAccesses sites_;
    std::future<AgreedTrace::Cut> cutting_; ///< last, as its work reads the rest
};

} // namespace memsample
