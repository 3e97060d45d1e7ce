#pragma once

#include "represent/probe_schedule.hpp"
#include "represent/repeat_check.hpp"

#include <future>

namespace memsample {

/// The probe that is being taken. The program waits for all that this does.
class OpenProbe {
public:
    /// While one thread only goes through the `expected` iteration again, its chunks are held and not surveyed.
    OpenProbe(ProbeCause cause, std::uint64_t clock, const SiteCodes& codes, std::optional<PeriodPrint> expected);

    void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites, ProbeSchedule& schedule);
    /// Asks the schedule, unless that would mean to wait for a survey.
    void stop_if_enough(ProbeSchedule& schedule);
    /// No more chunks come. Only from then on may the threads be read.
    void close();

    bool is_stopped() const { return is_stopped_; }
    /// It has shown nothing but the expected iteration, for long enough. It then has no threads.
    bool is_repeat() const;
    const ProbeProgress& progress() const { return progress_; }
    /// The native one, when it was started.
    std::uint64_t clock() const { return clock_; }
    std::map<Id, ThreadProbe>& threads() { return threads_; }
    std::uint32_t tid_of(Id thread) const { return tids_.at(thread); }
    const SiteAccesses& sites() const { return sites_; }

private:
    void count(const Chunk& chunk, ProbeSchedule& schedule);
    void start_survey(ExpandedChunk expanded, Id thread);
    void await_survey();
    void give_up_repeat();

    const SiteCodes& codes_;
    SiteAccesses sites_;
    ProbeProgress progress_;
    std::uint64_t clock_;
    std::uint64_t start_ = 0; ///< of its first access
    std::map<Id, ThreadProbe> threads_;
    std::map<Id, std::uint32_t> tids_;
    Id lead_ = 0; ///< the thread with most rows
    bool is_stopped_ = false;
    std::optional<RepeatCheck> repeat_;
    std::vector<Chunk> held_; ///< of the lead, while it repeats
    /// The last chunk's survey or check, on another thread. It is last, as it writes to the members above.
    std::future<void> survey_;
};

} // namespace memsample
