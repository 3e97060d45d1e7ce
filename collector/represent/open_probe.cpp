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
    tids_[thread] = tid;
    if (repeat_) {
        await_survey();
        if (repeat_->differs() || tids_.size() > 1) {
            give_up_repeat();
        }
    }
    if (repeat_) {
        count(chunk, schedule);
        lead_ = thread;
        held_.push_back(std::move(chunk));
        survey_ = std::async([this] { repeat_->add(TraceRows(held_.back()).addresses); });
        return;
    }
    // One chunk is expanded while the one before it is surveyed.
    ExpandedChunk expanded(std::move(chunk), sites, codes_);
    await_survey();
    count(expanded.chunk, schedule);
    start_survey(std::move(expanded), thread);
}

/// The schedule is asked about the chunks before it, as no survey is under way just now.
void OpenProbe::count(const Chunk& chunk, ProbeSchedule& schedule) {
    stop_if_enough(schedule);
    start_ = progress_.rows == 0 ? chunk.entry.first_time : start_;
    progress_.rows += chunk.entry.rows;
    progress_.bytes += chunk.payload.size();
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
    await_survey();
    if (!is_repeat()) {
        give_up_repeat();
    }
    await_survey();
}

} // namespace memsample
