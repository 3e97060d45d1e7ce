#pragma once

#include "advice/finders.hpp"
#include "advice/loop_time.hpp"

namespace memsample {

/// Of the time in page faults. A huge page must still be cleared.
inline constexpr FactorRange spared_by_huge_pages{0.9, 0.3};

/// Where a measure's time goes, and what would save some of it.
class LoopDiagnosis {
public:
    /// It goes by the timer where that has samples enough, and else by the main measure.
    LoopDiagnosis(const Evidence& evidence, const Job& job);

    const CodeMeasure& measure() const { return measure_; }
    const std::vector<Case>& cases() const { return cases_; }
    const std::vector<StudiedLoop>& loops() const { return loops_; }

    /// By cause and data, with the speed-ups.
    std::vector<Lead> leads() const;
    /// Where threads only wait for each other; none if that is little.
    std::optional<Lead> spinning() const;

    /// The whole run's, if `saved` is taken from code that so many threads run at once. None unless there are times.
    std::optional<Estimate> speedup_from(const TimeByCase& saved, double threads) const;

    // These are in the measure's unit, and leave spinning out.
    double working_time() const { return working_time_; }
    const TimeByCase& waiting_time() const { return waiting_time_; }
    /// At data of which it is not known whether the caches hold it.
    double unclear_time() const { return unclear_time_; }

private:
    void add_waiting(const StudiedLoop& loop);
    void find_elapsed_time();
    void add_spared_faults(TimeByCase& saved, std::uint64_t bytes) const;

    const Evidence& evidence_;
    const CodeMeasure& measure_;
    std::vector<Case> cases_;
    std::vector<StudiedLoop> loops_;
    double working_time_ = 0;
    TimeByCase waiting_time_;
    double unclear_time_ = 0;
    double elapsed_time_ = 0; ///< of the whole run; 0 if the measure has no times
};

} // namespace memsample
