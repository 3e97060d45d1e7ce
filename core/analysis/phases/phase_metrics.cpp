#include "analysis/phases/phase_metrics.hpp"

#include "profile/code_map.hpp"
#include "scan/cell_map.hpp"
#include "scan/scan.hpp"
#include "stats/object_votes.hpp"
#include "stats/used_bytes_map.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memsample {
namespace {

/// A running count at any time, interpolated between its readings.
double counted_by(const Profile& profile, std::uint64_t Counters::*counter, std::uint64_t elapsed) {
    const std::vector<Counters>& readings = profile.tables().counters;
    const auto after = std::ranges::upper_bound(readings, elapsed, {},
                                                [&](const Counters& reading) { return profile.elapsed(reading.time); });
    const Counters before = after == readings.begin() ? profile.tables().counters_at_start() : *std::prev(after);
    const auto low = static_cast<double>(before.*counter);
    if (after == readings.end() || before.time == after->time) {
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

void add_stretch(PhaseMetrics& metrics, const Profile& profile, const Phases::Stretch& stretch) {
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

/// Adds up the rows of a stretch or a phase.
class Gatherer {
public:
    Gatherer(const Profile& profile, StreamTraits traits) : profile_(profile), traits_(traits), footprints_(traits) {}

    void add(const Batch& batch, std::size_t first_row, std::size_t end_row) {
        for (std::size_t row = first_row; row < end_row; ++row) {
            const auto site = static_cast<Id>(batch[Field::site][row]);
            const auto object = static_cast<Id>(batch.objects[row]);
            Cell& cell = cells_[{site, object, static_cast<Id>(batch[Field::thread][row])}];
            cell.rows.add(batch[Field::address][row], 0, batch[Field::weight][row], batch.repeats[row]);
            cell.votes += vote_of(batch[Field::weight][row]) * static_cast<double>(batch.repeats[row]);
            if (object != 0) {
                footprints_.add(object, site, batch[Field::address][row], batch.repeats[row]);
            }
        }
        for (std::size_t row = first_row; row < end_row && traits_.may_have_levels; ++row) {
            const Measurement measured = batch.measurement(profile_.tables(), row);
            measured_.add_measurement(measured);
            if (measured.is_weighed) {
                tier_cycles_[static_cast<std::size_t>(tier_of(measured.outcome))] +=
                    static_cast<double>(measured.period) * static_cast<double>(measured.latency);
            }
        }
    }

    /// For when no row is expected for a while.
    void rest() { footprints_.settle(); }

    /// It takes the other's contents.
    void merge(Gatherer& other) {
        cells_.merge(other.cells_);
        footprints_.merge(other.footprints_);
        measured_ += other.measured_;
        std::ranges::transform(tier_cycles_, other.tier_cycles_, tier_cycles_.begin(), std::plus());
    }

    /// All but what add_stretch gives.
    PhaseMetrics metrics() {
        PhaseMetrics metrics{.tally = measured_, .tier_cycles = tier_cycles_};
        std::unordered_map<Id, double> sites;
        ObjectVotes objects;
        std::set<Id> threads;
        cells_.for_each([&](const auto& key, const Cell& cell) {
            const auto [site, object, thread] = key;
            metrics.tally += cell.rows.tally(profile_.tables().sites[site]);
            sites[site] += cell.votes;
            objects.add(object, cell.votes, static_cast<double>(cell.rows.samples));
            threads.insert(thread);
        });
        metrics.top_site = top_site_among(std::move(sites));
        metrics.top_object = objects.top();
        metrics.threads = threads.size();
        metrics.footprint = footprint(objects.heaviest(), metrics.tally.samples);
        return metrics;
    }

private:
    struct Cell {
        SiteSums rows;
        double votes = 0;

        void operator+=(const Cell& other) {
            rows += other.rows;
            votes += other.votes;
        }
    };

    /// The heaviest of the heaviest function.
    Id top_site_among(std::unordered_map<Id, double> sites) const {
        const Tables& tables = profile_.tables();
        std::unordered_map<std::string, double> functions;
        for (const auto& [site, weight] : sites) {
            functions[place_of(tables, site).label()] += weight;
        }
        const std::string top_function = heaviest_key(functions);
        std::erase_if(sites, [&](const auto& entry) { return place_of(tables, entry.first).label() != top_function; });
        return heaviest_key(sites);
    }

    std::optional<std::uint64_t> footprint(Id main_object, std::uint64_t samples) {
        std::uint64_t sum = 0;
        std::uint64_t blind_samples = 0;
        for (const auto& [object, used] : footprints_.settle()) {
            const std::optional<std::uint64_t> bytes = used.size(profile_.objects()[object].size, traits_).bytes;
            // Without its main object's, a sum would look far too small.
            if (!bytes && object == main_object) {
                return std::nullopt;
            }
            sum += bytes.value_or(0);
            blind_samples += bytes ? 0 : used.blind_samples();
        }
        const bool is_known = sum != 0 && !UsedBytes::are_too_many(blind_samples, samples);
        return is_known ? std::optional(sum) : std::nullopt;
    }

    const Profile& profile_;
    StreamTraits traits_;
    CellMap<3, Cell> cells_; ///< by site, object and thread
    UsedBytesMap footprints_;
    Tally measured_;
    std::array<double, tier_count> tier_cycles_{};
};

/// A long run has many stretches, so each is boiled down to its metrics as soon as the rows have passed it.
class StretchCounter {
public:
    StretchCounter(const Profile& profile, const Phases& phases, const StreamChoice& streams)
        : profile_(profile), phases_(phases), streams_(streams), of_stretches_(phases.stretches.size()),
          by_phase_(phases.names.size(), Gatherer(profile, streams.traits)) {}

    Needs needs() const {
        Needs needs{
            {Field::time, Field::thread, Field::weight}, true, is_in_time_order() ? Order::time : Order::thread};
        needs.fields |= streams_.traits.may_have_levels ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        return needs;
    }

    bool takes_folded(TimeSpan times) const {
        return phases_.stretches.empty() || stretch_of(times.first) == stretch_of(times.last);
    }

    void add(const Batch& batch) {
        if (phases_.stretches.empty()) {
            return;
        }
        batch.for_each_time_group(
            std::bind_front(&StretchCounter::stretch_of, this),
            [&](std::size_t stretch, std::size_t first_row, std::size_t end_row) {
                move_to(stretch);
                open_.try_emplace(current_, profile_, streams_.traits).first->second.add(batch, first_row, end_row);
            });
    }

    PhaseBreakdown finish(const Selection& selection) {
        close_before(phases_.stretches.size());
        PhaseBreakdown result{streams_};
        std::vector<PhaseMetrics> of_phases;
        std::ranges::transform(by_phase_, std::back_inserter(of_phases), &Gatherer::metrics);
        const Range time = selected_time(profile_, selection);
        for (std::size_t index = 0; index < phases_.stretches.size(); ++index) {
            const Phases::Stretch& stretch = phases_.stretches[index];
            if (selection.phase.value_or(stretch.phase) == stretch.phase && stretch.time.begin < time.end &&
                stretch.time.end > time.begin) {
                add_stretch(result.stretches.emplace_back(of_stretches_[index]), profile_, stretch);
                add_stretch(of_phases[stretch.phase - 1], profile_, stretch);
                result.total += of_stretches_[index].tally;
            }
        }
        std::ranges::copy_if(of_phases, std::back_inserter(result.phases),
                             [](const PhaseMetrics& phase) { return phase.stretches > 0; });
        return result;
    }

private:
    /// Bursts and traces may come back to a stretch, with another thread.
    bool is_in_time_order() const { return !streams_.traits.has_distances; }

    std::size_t stretch_of(std::uint64_t time) const { return phases_.stretch_at(profile_.elapsed(time)); }

    void move_to(std::size_t stretch) {
        if (is_in_time_order()) {
            current_ = std::max(current_, stretch);
            close_before(current_);
        } else if (const auto left = open_.find(current_);
                   std::exchange(current_, stretch) != stretch && left != open_.end()) {
            left->second.rest();
        }
    }

    void close_before(std::size_t end) {
        while (!open_.empty() && open_.begin()->first < end) {
            auto& [stretch, gatherer] = *open_.begin();
            of_stretches_[stretch] = gatherer.metrics();
            by_phase_[phases_.stretches[stretch].phase - 1].merge(gatherer);
            open_.erase(open_.begin());
        }
    }

    const Profile& profile_;
    const Phases& phases_;
    StreamChoice streams_;
    std::size_t current_ = 0;
    std::map<std::size_t, Gatherer> open_; ///< by stretch
    std::vector<PhaseMetrics> of_stretches_;
    std::vector<Gatherer> by_phase_;
};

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
    const Phases& phases = phases_of(profile, job.quiet());
    const StreamChoice streams = fittest_streams(profile, selection, Purpose::waits);
    const std::optional<StreamChoice> timer = timer_beside(profile, selection, streams);
    Scan scan(profile);
    StretchCounter& counter = scan.add(selection, streams, StretchCounter(profile, phases, streams));
    StretchCounter* const timer_counter =
        timer ? &scan.add(with_kind(selection, std::nullopt), *timer, StretchCounter(profile, phases, *timer))
              : nullptr;
    scan.run(job);

    PhaseBreakdown result = counter.finish(selection);
    if (timer) {
        // Which stretches and phases are listed doesn't depend on the streams.
        const PhaseBreakdown of_timer = timer_counter->finish(selection);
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
