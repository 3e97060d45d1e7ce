#include "analysis/phase_metrics.hpp"

#include "analysis/code_map.hpp"
#include "analysis/cursor.hpp"
#include "analysis/heatmap.hpp"
#include "analysis/object_votes.hpp"
#include "analysis/used_bytes.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

/// A running count at any time, interpolated between its readings.
double counted_by(const Profile& profile, std::uint64_t Counters::*counter, std::uint64_t elapsed) {
    const std::vector<Counters>& readings = profile.tables().counters;
    const auto after = std::ranges::upper_bound(readings, elapsed, {},
                                                [&](const Counters& reading) { return profile.elapsed(reading.time); });
    // The first reading of a rotated file has all that went before it.
    if (after == readings.begin() && profile.tables().run.sequence > 1) {
        return static_cast<double>((*after).*counter);
    }
    const Counters before = after == readings.begin() ? Counters{} : *std::prev(after);
    const auto low = static_cast<double>(before.*counter);
    if (after == readings.end()) {
        return low;
    }
    const std::uint64_t since = profile.elapsed(before.time);
    return low + (static_cast<double>((*after).*counter) - low) *
                     ratio(elapsed - since, profile.elapsed(after->time) - since);
}

template <class Key> Key heaviest_key(const std::unordered_map<Key, double>& weights) {
    return weights.empty() ? Key{} : std::ranges::max_element(weights, {}, [](const auto& entry) {
                                         return std::pair(entry.second, entry.first);
                                     })->first;
}

/// Gathers the metrics of a stretch or a phase.
struct Gatherer {
    PhaseMetrics metrics;
    std::unordered_map<Id, double> sites;
    ObjectVotes objects;
    std::set<std::uint64_t> threads;
    std::unordered_map<Id, UsedBytes> footprints; ///< by object

    void add(const Tables& tables, Source source, const Batch& batch, std::size_t row) {
        const std::uint64_t weight = batch[Field::weight][row];
        const std::uint64_t address = batch[Field::address][row];
        const Measurement measured = batch.measurement(tables, row);
        metrics.tally.add(tables.sites[batch[Field::site][row]], address, 0, weight);
        metrics.tally.add_measurement(measured);
        if (measured.is_weighed) {
            metrics.tier_cycles[static_cast<std::size_t>(tier_of(measured.outcome))] +=
                static_cast<double>(measured.period) * static_cast<double>(measured.latency);
        }
        sites[static_cast<Id>(batch[Field::site][row])] += vote_of(weight);
        threads.insert(batch[Field::thread][row]);
        const auto object = static_cast<Id>(batch.objects[row]);
        objects.add(object, vote_of(weight));
        if (object != 0 && address != 0) {
            footprints[object].add(source, batch[Field::site][row], address);
        } else if (object != 0) {
            footprints[object].add_object_only(batch[Field::site][row]);
        }
    }

    void add_time(const Profile& profile, const Phases::Stretch& stretch) {
        metrics.phase = stretch.phase;
        metrics.time = {metrics.stretches++ == 0 ? stretch.time.begin : metrics.time.begin, stretch.time.end};
        metrics.duration += stretch.time.end - stretch.time.begin;
        const auto count = [&](std::optional<double>& sum, std::uint64_t Counters::*counter) {
            if (!profile.tables().counters.empty() && profile.tables().counters.back().*counter != 0) {
                const double earlier = counted_by(profile, counter, stretch.time.begin);
                // Only a damaged file has a total that falls.
                sum = sum.value_or(0) + std::max(counted_by(profile, counter, stretch.time.end) - earlier, 0.0);
            }
        };
        count(metrics.faults, &Counters::faults);
        count(metrics.instructions, &Counters::instructions);
        count(metrics.cycles, &Counters::cycles);
    }

    std::optional<std::uint64_t> footprint(const ObjectMap& known_objects) const {
        std::uint64_t sum = 0;
        std::uint64_t blind_samples = 0;
        for (const auto& [object, used] : footprints) {
            const std::optional<std::uint64_t> bytes = used.estimate(known_objects[object].size);
            // Without its main object's, a sum would look far too small.
            if (!bytes && object == objects.heaviest()) {
                return std::nullopt;
            }
            sum += bytes.value_or(0);
            blind_samples += bytes ? 0 : used.blind_samples();
        }
        const bool is_known = sum != 0 && !UsedBytes::are_too_many(blind_samples, metrics.tally.samples);
        return is_known ? std::optional(sum) : std::nullopt;
    }

    /// Leaves only the metrics.
    void finish(const Profile& profile) {
        const Tables& tables = profile.tables();
        std::unordered_map<std::string, double> functions;
        for (const auto& [site, weight] : sites) {
            functions[place_of(tables, site).label()] += weight;
        }
        const std::string top_function = heaviest_key(functions);
        std::erase_if(sites, [&](const auto& entry) { return place_of(tables, entry.first).label() != top_function; });
        metrics.top_site = heaviest_key(sites);
        metrics.top_object = objects.top();
        metrics.threads = threads.size();
        metrics.footprint = footprint(profile.objects());
        *this = {metrics};
    }
};

PhaseBreakdown gather_phases(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                             const Job& job) {
    const Phases& phases = phases_of(profile, job);
    const Tables& tables = profile.tables();
    PhaseBreakdown result{streams};
    std::vector<Gatherer> by_stretch(phases.stretches.size());
    std::vector<Gatherer> by_phase(phases.names.size());
    std::size_t current = 0;
    Cursor cursor(profile, selection, result.streams,
                  {{Field::time, Field::site, Field::thread, Field::weight, Field::latency, Field::outcome}, true},
                  job);
    for (const Batch* batch = nullptr; !by_stretch.empty() && (batch = cursor.next()) != nullptr;) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const std::size_t stretch = phases.stretch_at(profile.elapsed((*batch)[Field::time][row]));
            // Bursts and traces are in order only within a thread.
            while (current < stretch && !is_exact(result.streams.source)) {
                by_stretch[current++].finish(profile);
            }
            by_stretch[std::max(stretch, current)].add(tables, result.streams.source, *batch, row);
            by_phase[phases.stretches[std::max(stretch, current)].phase - 1].add(tables, result.streams.source, *batch,
                                                                                 row);
        }
    }
    const Range time = selected_time(profile, selection);
    for (std::size_t index = 0; index < by_stretch.size(); ++index) {
        const Phases::Stretch& stretch = phases.stretches[index];
        if (index >= current) {
            by_stretch[index].finish(profile);
        }
        if (selection.phase.value_or(stretch.phase) == stretch.phase && stretch.time.begin < time.end &&
            stretch.time.end > time.begin) {
            by_stretch[index].add_time(profile, stretch);
            by_phase[stretch.phase - 1].add_time(profile, stretch);
            result.stretches.push_back(by_stretch[index].metrics);
            result.total += by_stretch[index].metrics.tally;
        }
    }
    for (Gatherer& phase : by_phase) {
        if (phase.metrics.stretches > 0) {
            phase.finish(profile);
            result.phases.push_back(phase.metrics);
        }
    }
    return result;
}

/// Adds what the timer saw of the same stretch or phase. Where no load waited, its top rows are the only ones.
void add_timer_metrics(PhaseMetrics& metrics, const PhaseMetrics& of_timer) {
    metrics.cpu_time = of_timer.tally.weights();
    metrics.threads = std::max(metrics.threads, of_timer.threads);
    if (metrics.tally.weight == 0 && of_timer.tally.samples > 0) {
        metrics.top_site = of_timer.top_site;
        metrics.top_object = of_timer.top_object;
        metrics.footprint = of_timer.footprint;
    }
}

} // namespace

PhaseBreakdown measure_phases(const Profile& profile, const Selection& selection, const Job& job) {
    PhaseBreakdown result = gather_phases(profile, selection, fittest_streams(profile, selection, Purpose::waits), job);
    if (const auto timer = timer_beside(profile, selection, result.streams)) {
        // Which stretches and phases are listed doesn't depend on the streams.
        const PhaseBreakdown of_timer = gather_phases(profile, with_kind(selection, std::nullopt), *timer, job);
        for (const auto rows : {&PhaseBreakdown::stretches, &PhaseBreakdown::phases}) {
            for (std::size_t row = 0; row < (result.*rows).size(); ++row) {
                add_timer_metrics((result.*rows)[row], (of_timer.*rows)[row]);
            }
        }
        result.total_time = of_timer.total.weights();
        result.streams.note_as_read(*timer);
    }
    return result;
}

} // namespace memsample
