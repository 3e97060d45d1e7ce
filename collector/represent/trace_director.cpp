#include "represent/trace_director.hpp"

#include "os/clock.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Tracing shifts time between instructions and hides addresses, so only the code is compared, and loosely.
constexpr double alike_when_traced = 0.6;

double code_distance(const Signature& one, const Signature& other) {
    return one.samples == 0 || other.samples == 0 ? 1 : distance({one.samples, one.code}, {other.samples, other.code});
}

} // namespace

TraceDirector::TraceDirector(SessionWriter& writer, PerfKernel& kernel, Stream stream, const Behaviours& behaviours,
                             Controls controls)
    : writer_(writer), kernel_(kernel), stream_(std::move(stream)), behaviours_(behaviours),
      controls_(std::move(controls)) {
    probe_.emplace(Probe{}).is_opening = true;
    records_.emplace_back();
}

void TraceDirector::start_probe(std::uint32_t behaviour, bool is_renewal) {
    probe_.emplace(Probe{});
    probe_->behaviour = records_.emplace_back().behaviour = behaviour;
    probe_->is_renewal = is_renewal;
    controls_.set_tracing(true);
}

void TraceDirector::take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) {
    if (!is_open()) {
        return;
    }
    sites_ = sites;
    Probe& probe = *probe_;
    probe.start = probe.rows == 0 ? chunk.entry.first_time : probe.start;
    probe.rows += chunk.entry.rows;
    probe.bytes += chunk.payload.size();
    ThreadProbe& own = probe.threads[thread];
    own.add(std::move(chunk));
    if (probe.lead == 0 || own.rows() > probe.threads[probe.lead].rows()) {
        probe.lead = thread;
        probe.lead_tid = tid;
    }
    if (probe.stopped_at == 0 && has_enough()) {
        stop_tracing();
    }
}

/// A few million more are under way by the time that tracing stops.
bool TraceDirector::has_enough() const {
    constexpr std::uint64_t opening_rows = 3'000'000;
    constexpr std::uint64_t fewest_rows = 5'000'000;
    constexpr std::uint64_t most_rows = 100'000'000;
    constexpr std::size_t iterations_to_choose_from = 7;
    const Probe& probe = *probe_;
    const std::uint64_t length = now() - probe.start;
    if (probe.is_opening) {
        return probe.rows >= opening_rows;
    }
    if (probe.rows >= most_rows || probe.bytes >= 32 * mib || length >= second) {
        return probe.rows > 0;
    }
    if (probe.rows < fewest_rows) {
        return false;
    }
    const Iterations iterations = probe.threads.at(probe.lead).iterations();
    if (iterations.count() >= iterations_to_choose_from) {
        return iterations.explains_most || length >= 400 * millisecond;
    }
    const ProbeRecord* const earlier = progress_.at(probe.behaviour).record;
    const bool had_no_period = earlier != nullptr && earlier->lead_period_rows == 0;
    return iterations.count() == 0 && (had_no_period || length >= 500 * millisecond);
}

void TraceDirector::stop_tracing() {
    controls_.set_tracing(false);
    probe_->stopped_at = now();
    probing_time_ += probe_->stopped_at - std::min(probe_->start, probe_->stopped_at);
}

void TraceDirector::seal() {
    constexpr std::size_t most_counters = 2;
    controls_.flush();
    Probe& probe = *probe_;
    probe.is_sealed = true;
    ProbeRecord& record = records_.back();
    // The opening has the program's start in it, which a few of its iterations would leave out.
    const auto iterations_of = [&probe](const ThreadProbe& thread) {
        return probe.is_opening ? Iterations() : thread.iterations();
    };
    const ThreadProbe& lead = probe.threads.at(probe.lead);
    if (const Iterations iterations = iterations_of(lead); iterations.count() >= 2) {
        // The CPU has four watchpoints, and the program may want some.
        for (std::size_t open = 0, index = records_.size(); index-- > 0;) {
            if (auto& counter = records_[index].counter;
                counter && counter->is_open() &&
                (++open >= most_counters || records_[index].behaviour == probe.behaviour)) {
                counter->close();
            }
        }
        record.lead_pace = ratio(lead.rows(), lead.busy_time());
        record.lead_period_rows = iterations.usual_rows;
        record.counter.emplace(kernel_, probe.lead_tid, lead.marker(iterations, sites_));
    }
    probe.windows = std::async(std::launch::async, [this, &probe, iterations_of] {
        std::vector<std::vector<CutWindow>> windows;
        for (Id id = last_window_ + 1; const auto& [thread_id, thread] : probe.threads) {
            windows.push_back(
                thread.cut(iterations_of(thread), probe.is_renewal ? 2 : 3, probe.is_opening, id, sites_));
            id += static_cast<Id>(windows.back().size());
        }
        return windows;
    });
}

/// The program may have moved on between the decision to trace and the trace.
std::uint32_t TraceDirector::behaviour_like(const Signature& traced, std::uint32_t expected) const {
    constexpr double fewest_samples = 16;
    if (expected == 0 || traced.samples < fewest_samples ||
        code_distance(traced, behaviours_.signature(expected)) <= alike_when_traced) {
        return expected;
    }
    std::pair<double, std::uint32_t> nearest{alike_when_traced, 0};
    for (std::uint32_t behaviour = 1; behaviour <= behaviours_.count(); ++behaviour) {
        nearest = std::min(nearest, {code_distance(traced, behaviours_.signature(behaviour)), behaviour});
    }
    return nearest.second;
}

void TraceDirector::collect() {
    ProbeRecord& record = records_.back();
    const std::vector<std::vector<CutWindow>> windows = probe_->windows.get();
    for (std::size_t index = 0; const auto& [id, thread] : probe_->threads) {
        record.busy_time += thread.busy_time();
        record.threads.push_back({thread.rows()});
        for (const CutWindow& window : windows[index++]) {
            std::ranges::for_each(window.chunks, [this](const Chunk& chunk) { writer_.add(chunk); });
            record.threads.back().windows.push_back(window.row);
            last_window_ = window.row.id;
        }
    }
    record.behaviour = behaviour_like(record.signature, probe_->behaviour);
    if (record.behaviour != 0) {
        Progress& progress = progress_[record.behaviour];
        record.native_time = std::exchange(progress.unclaimed_time, 0);
        progress.probed_at = progress.native_time;
        progress.record = &record;
    }
    probe_.reset();
    write_weights();
}

void TraceDirector::consider_probe(const Slice& slice) {
    constexpr double share_for_new = 0.25;
    constexpr double share_for_renewals = 0.12;
    const Progress& progress = progress_.at(slice.behaviour);
    const auto spent = static_cast<double>(probing_time_);
    const double native = static_cast<double>(slice.end - run_start_) - spent;
    if (progress.record == nullptr) {
        // A program that never settles still needs its windows.
        const bool matters = slice.is_stable || progress.unclaimed_time > std::max(native_time_ / 8, 200 * millisecond);
        if (matters && spent < share_for_new * native + 1500.0 * millisecond) {
            start_probe(slice.behaviour, false);
        }
        return;
    }
    // What has no period changes more, and its windows are small.
    const std::uint64_t growth = progress.record->lead_period_rows != 0 ? 8 : 2;
    if (slice.is_stable && progress.native_time >= growth * progress.probed_at && spent < share_for_renewals * native) {
        start_probe(slice.behaviour, true);
    }
}

void TraceDirector::add(const Slice& slice) {
    run_start_ = run_start_ != 0 ? run_start_ : slice.start;
    Progress& progress = progress_[slice.behaviour];
    const std::uint64_t time = slice.native_time();
    native_time_ += time;
    progress.native_time += time;
    (progress.record != nullptr ? progress.record->native_time : progress.unclaimed_time) += time;
    for (ProbeRecord& record : records_) {
        if (record.counter) {
            record.counter->read(slice, record.behaviour == slice.behaviour && slice.traced.samples == 0 && !is_open());
        }
    }
    if (probe_) {
        records_.back().signature.add(slice.traced);
        if (probe_->stopped_at == 0) {
            if (has_enough()) {
                stop_tracing();
            }
        } else if (!probe_->is_sealed) {
            if (slice.end > probe_->stopped_at + 20 * millisecond) {
                seal();
            }
        } else if (probe_->windows.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
            collect();
        }
    } else if (slice.behaviour != 0 && time > 0) {
        consider_probe(slice);
    }
    // A file that is never finished should have weights too.
    if (native_time_ > weighed_at_ + weighed_at_ / 2 + second) {
        write_weights();
    }
}

Representation TraceDirector::write_weights() {
    weighed_at_ = native_time_;
    const std::size_t count = records_.size() - (probe_ ? 1 : 0);
    std::vector<std::array<std::uint64_t, 2>> borrowed(count);
    for (const auto& [behaviour, progress] : progress_) {
        std::pair<double, std::size_t> nearest{2, 0};
        for (std::size_t index = 0; index < count && behaviour != 0 && progress.unclaimed_time > 0; ++index) {
            const ProbeRecord& record = records_[index];
            const Signature& own = behaviours_.signature(behaviour);
            nearest = std::min(nearest, {record.behaviour != 0 ? distance(own, behaviours_.signature(record.behaviour))
                                                               : code_distance(own, record.signature),
                                         index});
        }
        // The time before any behaviour could be told follows on from the opening.
        if (count > 0) {
            borrowed[nearest.second].at(behaviour == 0 || nearest.first <= 1.5 * Behaviours::alike ? 0 : 1) +=
                progress.unclaimed_time;
        }
    }
    Representation kept;
    std::map<std::uint64_t, std::uint32_t> numbers;
    for (std::size_t index = 0; index < count; ++index) {
        const ProbeRecord& record = records_[index];
        const std::uint64_t key = record.behaviour != 0 ? record.behaviour : UINT64_MAX - index;
        for (DetailWindow& window : weigh_windows(record, borrowed[index][0], borrowed[index][1])) {
            window.behaviour = numbers.try_emplace(key, numbers.size() + 1).first->second;
            writer_.add(window);
            kept = {kept.windows + 1, numbers.size(), kept.accesses + window.stands_for};
        }
    }
    return kept;
}

Representation TraceDirector::finish() {
    if (probe_ && probe_->is_opening && probe_->stopped_at == 0) {
        stream_.reduction = Reduction::none;
        writer_.add(stream_);
        writer_.add(Note{"The run was so short that --representative kept all of its trace."});
        for (const auto& [id, thread] : probe_->threads) {
            std::ranges::for_each(thread.chunks(), [this](const Chunk& chunk) { writer_.add(chunk); });
        }
        return {};
    }
    if (probe_ && probe_->rows > 0) {
        if (!probe_->is_sealed) {
            seal();
        }
        collect();
    }
    return write_weights();
}

} // namespace memsample
