#include "represent/trace_director.hpp"

#include "os/clock.hpp"
#include "represent/sample_check.hpp"
#include "represent/window_weights.hpp"

#include <algorithm>

namespace memsample {

TraceDirector::TraceDirector(SessionWriter& writer, PerfKernel& kernel, Stream stream, const SiteCodes& codes,
                             Controls controls)
    : writer_(writer), stream_(std::move(stream)), codes_(codes), controls_(std::move(controls)),
      watch_(kernel, samples_), run_start_(now()), probe_(std::in_place, ProbeCause::opening, 0, codes, std::nullopt) {}

void TraceDirector::start_probe(ProbeCause cause) {
    watch_.stop();
    probe_.emplace(cause, samples_.clock(), codes_, schedule_.may_repeat(cause) ? last_period_ : std::nullopt);
    probe_start_ = now();
    hold_cuttings(true);
    controls_.set_tracing(true);
}

/// The program waits for a probe and not for a cutting, so a probe gets the cores.
void TraceDirector::hold_cuttings(bool is_held) {
    are_cuttings_held_ = is_held;
    are_cuttings_held_.notify_all();
}

void TraceDirector::take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) {
    if (probe_) {
        probe_->take(std::move(chunk), thread, tid, sites, schedule_);
    }
}

/// The program is still traced while this plans, so that little of it runs before its markers are counted.
void TraceDirector::seal() {
    // Each holds its probe in memory.
    constexpr std::size_t most_cuttings = 6;
    controls_.flush();
    probe_->close();
    if (probe_->is_repeat()) {
        records_.back().add_repeat(probe_->clock(), probe_->progress().rows);
        schedule_.end_repeat(probe_->progress());
    } else {
        record_probe();
        schedule_.end_probe(probe_->progress());
    }
    hold_cuttings(false);
    if (cuttings_.size() > most_cuttings) {
        collect();
    }
    controls_.set_tracing(false);
    watch_.start(records_);
    probe_.reset();
}

void TraceDirector::record_probe() {
    constexpr std::size_t strips_of_all_threads = 96;
    const std::map<Id, ThreadProbe>& all = probe_->threads();
    if (!records_.empty()) {
        records_.back().time_sequels(samples_);
    }
    std::vector<Id> threads;
    threads.reserve(all.size());
    for (const auto& [id, thread] : all) {
        threads.push_back(id);
    }
    std::ranges::stable_sort(threads, std::greater(), [&](Id id) { return all.at(id).rows(); });
    const ProbeCause cause = probe_->progress().cause;
    const bool is_opening = cause == ProbeCause::opening;
    const PlanLimits limits{cause == ProbeCause::novelty ? 3U : 1U,
                            std::clamp<std::size_t>(strips_of_all_threads / threads.size(), 6, 24), is_opening};
    ProbeRecord& record = records_.emplace_back(ProbeRecord{is_opening, probe_->clock()});
    for (const Id id : threads) {
        record.threads.push_back({probe_->tid_of(id), all.at(id).plan(limits)});
    }
    record.sequels.resize(record.lead_routines().size());
    const std::vector<WindowPlan>& windows = record.threads.front().plan.windows;
    last_period_.reset();
    if (threads.size() == 1 && !windows.empty() && windows.back().iterations > 0) {
        last_period_ = PeriodPrint::of(all.at(threads.front()).chunks(), windows.back());
    }
    start_cutting(record, threads);
}

void TraceDirector::start_cutting(ProbeRecord& record, const std::vector<Id>& threads) {
    struct Work {
        std::vector<Chunk> chunks;
        std::vector<WindowPlan> plans;
        Id first_id = 0;
        std::optional<std::uint64_t> unseen_distance;
    };
    const std::vector<NativeSample> recent = recent_samples(samples_);
    std::vector<Work> works;
    works.reserve(threads.size());
    for (std::size_t index = 0; index < threads.size(); ++index) {
        ThreadProbe& thread = probe_->threads().at(threads[index]);
        const ProbeRecord::ThreadPart& part = record.threads[index];
        // A line that the probe meets late was likely last used a whole round of the thread's data ago.
        const auto all_lines = std::optional(thread.lines() + lines_beyond(part, recent));
        works.push_back(
            {thread.take_chunks(), part.plan.windows, last_window_ + 1, record.is_opening ? std::nullopt : all_lines});
        last_window_ += static_cast<Id>(part.plan.windows.size());
    }
    auto cut = [this, all = std::move(works), sites = probe_->sites()] {
        std::vector<std::vector<CutWindow>> windows(all.size());
        std::ranges::transform(all, windows.begin(), [&](const Work& work) {
            return cut_windows(work.chunks, work.plans, work.first_id, work.unseen_distance, sites,
                               [this] { are_cuttings_held_.wait(true); });
        });
        return windows;
    };
    cuttings_.push_back({&record, std::async(std::launch::async, std::move(cut))});
}

/// Writes the windows of the oldest probe that lacks them, and waits for them if it must.
void TraceDirector::collect() {
    Cutting cutting = std::move(cuttings_.front());
    cuttings_.pop_front();
    for (std::size_t thread = 0; const std::vector<CutWindow>& windows : cutting.windows.get()) {
        for (const CutWindow& window : windows) {
            std::ranges::for_each(window.chunks, [this](const Chunk& chunk) { writer_.add(chunk); });
            cutting.record->threads[thread].windows.push_back(window.row);
        }
        ++thread;
    }
}

bool TraceDirector::take_sample(const Sample& sample, const SampleOrigin& origin) {
    samples_.add(sample, origin);
    return false;
}

void TraceDirector::advance(std::uint64_t time) {
    if (time == UINT64_MAX) {
        return;
    }
    watch_.read();
    if (probe_) {
        // A program that has gone to sleep keeps its probe open, and may be killed before it wakes.
        constexpr std::uint64_t longest_hold = 2 * second;
        if (now() - probe_start_ > longest_hold) {
            hold_cuttings(false);
        }
        probe_->stop_if_enough(schedule_);
        if (probe_->is_stopped()) {
            seal();
        }
    } else if (const std::optional<ProbeCause> cause = schedule_.wants_probe(now() - run_start_)) {
        start_probe(*cause);
    }
    const bool has_windows =
        !cuttings_.empty() && cuttings_.front().windows.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (has_windows) {
        collect();
    }
    // A file that is never finished should have weights too.
    if (has_windows || samples_.clock() > weighed_at_ + weighed_at_ / 2 + second) {
        write_weights();
    }
}

Representation TraceDirector::write_weights() {
    weighed_at_ = samples_.clock();
    watch_.settle();
    if (!records_.empty()) {
        records_.back().time_sequels(samples_);
    }
    Representation kept;
    for (const DetailWindow& window : weigh_windows(records_, samples_, schedule_.is_drifting())) {
        writer_.add(window);
        kept = {kept.windows + 1, std::max<std::uint64_t>(kept.behaviours, window.behaviour),
                kept.accesses + window.stands_for};
    }
    return kept;
}

Representation TraceDirector::finish() {
    watch_.read();
    if (probe_) {
        probe_->close();
    }
    if (probe_ && probe_->progress().cause == ProbeCause::opening && !probe_->is_stopped()) {
        stream_.reduction = Reduction::none;
        writer_.add(stream_);
        writer_.add(Note{"The run was so short that --representative kept all of its trace."});
        for (const auto& [id, thread] : probe_->threads()) {
            std::ranges::for_each(thread.chunks(), [this](const Chunk& chunk) { writer_.add(chunk); });
        }
        return {};
    }
    if (probe_ && probe_->progress().rows > 0) {
        seal();
    }
    hold_cuttings(false);
    while (!cuttings_.empty()) {
        collect();
    }
    return write_weights();
}

} // namespace memsample
