#pragma once

#include "represent/probe_record.hpp"

namespace memsample {

/// Why a probe is taken.
enum class ProbeCause : std::uint8_t {
    opening, ///< the program starts
    novelty, ///< the samples show code or data that no probe has
    drift,   ///< the program is changing
    renewal  ///< it may have changed unnoticed
};

/// How far the open probe has come.
struct ProbeProgress {
    ProbeCause cause = ProbeCause::opening;
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    std::uint64_t length = 0; ///< in wall time
};

/// Decides when a probe starts and when it has enough, by what the samples show and the probes lack.
class ProbeSchedule {
public:
    static constexpr std::uint64_t fewest_rows = 8'000'000;

    ProbeSchedule(const NativeSamples& samples, const ProbeRecords& records) : samples_(samples), records_(records) {}

    /// `elapsed` is the wall time since the program started.
    std::optional<ProbeCause> wants_probe(std::uint64_t elapsed);
    /// Whether the last record would do again, if the probe finds the same iteration.
    bool may_repeat(ProbeCause cause) const;
    bool has_enough(const ProbeProgress& progress, const std::map<Id, ThreadProbe>& threads, Id lead);
    /// The probe is the last of the records by now.
    void end_probe(const ProbeProgress& progress);
    /// The probe has found the last record's iteration, and gets no record.
    void end_repeat(const ProbeProgress& progress) { conclude(progress, false); }
    /// Whether the time after the last probe is likely to differ from it.
    bool is_drifting() const { return is_drifting_; }

private:
    bool is_novel(const NativeSample& sample) const;
    bool is_known_apart(const NativeSample& sample, std::span<const Routines> own) const;
    double share_lacking(std::span<const Routines> own) const;
    bool differs_from_earlier(const Routine& routine) const;
    void conclude(const ProbeProgress& progress, bool has_changed);

    const NativeSamples& samples_;
    const ProbeRecords& records_;
    std::uint64_t spent_ = 0;     ///< the wall time of all probes
    std::uint64_t allowance_ = 0; ///< what was left for them when the open one started
    std::uint64_t last_length_ = 0;
    std::uint64_t next_look_ = 0;  ///< on the native clock
    std::uint64_t next_check_ = 0; ///< in the open probe's rows
    std::uint64_t growth_ = 2;     ///< of the native time, until the next renewal
    bool is_drifting_ = false;
    double shift_ = 0; ///< in the mix of the samples, when that was last looked at
    double harmless_shift_ = 0.05;
};

} // namespace memsample
