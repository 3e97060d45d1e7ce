#include "represent/open_probe.hpp"

#include "os/clock.hpp"

#include <algorithm>

namespace memsample {

OpenProbe::OpenProbe(ProbeCause cause, std::uint64_t clock, const SiteCodes& codes, std::optional<PeriodPrint> expected)
    : codes_(codes), progress_{.cause = cause}, clock_(clock), repeat_(expected) {}

bool OpenProbe::is_repeat() const {
    return repeat_ && repeat_->is_repeat() && progress_.rows >= ProbeSchedule::fewest_rows;
}

void OpenProbe::take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites, ProbeSchedule& schedule) {
    sites_ = sites;
    // One chunk is expanded while the one before it is surveyed.
    ExpandedChunk expanded(std::move(chunk), sites, codes_);
    await_survey();
    stop_if_enough(schedule);
    const ChunkEntry& entry = expanded.chunk.entry;
    start_ = progress_.rows == 0 ? entry.first_time : start_;
    progress_.rows += entry.rows;
    progress_.bytes += expanded.chunk.payload.size();
    tids_[thread] = tid;
    if (repeat_ && tids_.size() == 1) {
        repeat_->add(expanded.rows.addresses);
        if (!repeat_->differs()) {
            lead_ = thread;
            held_.push_back(std::move(expanded.chunk));
            stop_if_enough(schedule);
            return;
        }
    }
    give_up_repeat();
    start_survey(std::move(expanded), thread);
}

void OpenProbe::give_up_repeat() {
    repeat_.reset();
    for (Chunk& chunk : std::exchange(held_, {})) {
        start_survey({std::move(chunk), sites_, codes_}, lead_);
    }
}

void OpenProbe::start_survey(ExpandedChunk expanded, Id thread) {
    await_survey();
    ThreadProbe& own = threads_[thread];
    if (lead_ == 0 || own.rows() + expanded.rows.size() > threads_[lead_].rows()) {
        lead_ = thread;
    }
    // Where a limit allows no further thread, the work is done when it is awaited.
    survey_ = std::async([&own, all = std::move(expanded)]() mutable { own.add(std::move(all)); });
}

void OpenProbe::await_survey() {
    if (survey_.valid()) {
        survey_.get();
    }
}

/// What is under way then is dropped. To read it would take long enough for a short program to end meanwhile.
void OpenProbe::stop_if_enough(ProbeSchedule& schedule) {
    const bool is_surveying =
        survey_.valid() && survey_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
    if (is_stopped_ || progress_.rows == 0 || is_surveying) {
        return;
    }
    await_survey();
    progress_.length = now() - std::min(start_, now());
    is_stopped_ = repeat_ ? is_repeat() : schedule.has_enough(progress_, threads_, lead_);
}

void OpenProbe::close() {
    if (!is_repeat()) {
        give_up_repeat();
    }
    await_survey();
}

} // namespace memsample
