#include "export/tracks.hpp"

#include "analysis/heap/heap_survey.hpp"
#include "analysis/messages.hpp"
#include "analysis/phases/phases.hpp"
#include "scan/scan.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Cuts slices to the selected time, and off those before them.
void add_track(Tracks& all, Track track, Range time) {
    std::ranges::stable_sort(track.slices, {}, [](const TrackSlice& slice) { return slice.time.begin; });
    std::erase_if(track.slices,
                  [&](const TrackSlice& slice) { return slice.time.end < time.begin || slice.time.begin >= time.end; });
    for (std::uint64_t last = time.begin; TrackSlice & slice : track.slices) {
        slice.time.begin = std::max(slice.time.begin, last);
        last = slice.time.end = std::max(std::min(slice.time.end, time.end - 1), slice.time.begin);
    }
    if (!track.slices.empty()) {
        all.tracks.push_back(std::move(track));
    }
}

class FunctionSlicer {
public:
    FunctionSlicer(const Profile& profile, std::uint64_t period) : profile_(profile), period_(period) {}

    void add(std::uint64_t elapsed, std::uint64_t site, std::uint64_t object, std::uint64_t weight) {
        if (elapsed / period_ > index_) {
            close_period();
            index_ = elapsed / period_;
        }
        sites_[site] += vote_of(weight);
        objects_[object] += object != 0 ? vote_of(weight) : 0;
    }

    std::vector<TrackSlice> finish() {
        close_period();
        return std::move(slices_);
    }

private:
    void close_period() {
        if (sites_.empty()) {
            return;
        }
        const auto heaviest = [](const auto& weights) {
            return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
        };
        std::map<std::string, double> functions;
        for (const auto& [site, weight] : std::exchange(sites_, {})) {
            functions[plain_name(place_of(profile_.tables(), site).label())] += weight;
        }
        TrackSlice slice{{index_ * period_, (index_ + 1) * period_},
                         heaviest(functions),
                         profile_.objects()[heaviest(objects_)].name};
        objects_.clear();
        if (!slices_.empty() && slices_.back().time.end == slice.time.begin && slices_.back().name == slice.name &&
            slices_.back().detail == slice.detail) {
            slices_.back().time.end = slice.time.end;
        } else {
            slices_.push_back(std::move(slice));
        }
    }

    const Profile& profile_;
    std::uint64_t period_;
    std::uint64_t index_ = 0;
    std::map<std::uint64_t, double> sites_;
    std::map<std::uint64_t, double> objects_;
    std::vector<TrackSlice> slices_;
};

void add_samples(Tracks& all, const Profile& profile, const Selection& selection, const Job& job) {
    constexpr std::uint64_t most_track_periods = 5000;
    const Range time = selected_time(profile, selection);
    const std::uint64_t period = std::max(10 * millisecond, (time.end - time.begin) / most_track_periods);
    std::map<std::uint64_t, FunctionSlicer> threads;
    std::vector<double> weights((time.end - 1) / period - time.begin / period + 1);
    const Needs needs{{Field::time, Field::thread, Field::weight}, true, Order::thread};
    for_each_batch(profile, selection, all.streams, needs, job, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint64_t elapsed =
                std::clamp(profile.elapsed(batch[Field::time][row]), time.begin, time.end - 1);
            const std::uint64_t weight = batch[Field::weight][row];
            threads.try_emplace(batch[Field::thread][row], profile, period)
                .first->second.add(elapsed, batch[Field::site][row], batch.objects[row], weight);
            weights[elapsed / period - time.begin / period] += static_cast<double>(weight);
        }
    });
    for (auto& [thread, slicer] : threads) {
        add_track(all, {Track::Kind::functions, static_cast<Id>(thread), slicer.finish()}, time);
    }
    const bool is_time = all.streams.unit == Unit::time;
    CounterTrack rate{is_time ? "sampled CPU time (%)" : fmt::format("sampled {} a second", name_of(all.streams.unit))};
    for (std::uint64_t start = time.begin / period * period; const double weight : weights) {
        rate.points.emplace_back(std::max(start, time.begin),
                                 is_time ? 100 * ratio(weight, period) : weight / to_seconds(period));
        start += period;
    }
    all.counters.push_back(std::move(rate));
}

void add_counters(Tracks& all, const Profile& profile, const Selection& selection, const Job& job) {
    const Range time = selected_time(profile, selection);
    for (const auto& [name, count] :
         {std::pair("page faults a second", &Counters::faults), std::pair("cycles a second", &Counters::cycles),
          std::pair("instructions a second", &Counters::instructions)}) {
        CounterTrack track{name};
        Counters last = profile.tables().counters_at_start();
        last.time = std::max(last.time, profile.session().start_time());
        for (const Counters& now : profile.tables().counters) {
            if (now.*count > 0 && now.time > last.time && time.contains(profile.elapsed(last.time))) {
                track.points.emplace_back(
                    profile.elapsed(last.time),
                    ratio(now.*count - std::min(now.*count, last.*count), to_seconds(now.time - last.time)));
            }
            last = now;
        }
        all.counters.push_back(std::move(track));
    }
    if (profile.tables().heap.mode != HeapMode::off) {
        CounterTrack heap{"live heap bytes (estimated)"};
        for (const HeapCurve::Point& point : HeapSurvey(profile, selection, job).curve.points) {
            heap.points.emplace_back(std::min(point.time, profile.duration()), std::max(point.all.value, 0.0));
        }
        all.counters.push_back(std::move(heap));
    }
    std::erase_if(all.counters, [](const CounterTrack& track) { return track.points.empty(); });
}

} // namespace

Tracks make_tracks(const Profile& profile, const Selection& selection, const Job& job) {
    const Range time = selected_time(profile, selection);
    Tracks all{fittest_streams(profile, selection, Purpose::time)};
    // These are where the steps end, in the progress of the whole.
    constexpr double phases_done = 0.25;
    constexpr double samples_done = 0.85;
    constexpr double messages_done = 0.9;
    const Phases& phases = phases_of(profile, job.part(0, phases_done));
    Track track{Track::Kind::phases};
    for (const Phases::Stretch& stretch : phases.stretches) {
        track.slices.push_back({stretch.time, phases.label(stretch.phase)});
    }
    add_track(all, std::exchange(track, {Track::Kind::gaps}), time);
    for (const Gap& gap : profile.tables().gaps) {
        track.slices.push_back({{profile.elapsed(gap.start), profile.elapsed(gap.end)},
                                name_of(gap.kind),
                                gap.records != 0 ? fmt::format("{} records", gap.records) : ""});
    }
    add_track(all, std::move(track), time);
    add_samples(all, profile, selection, job.part(phases_done, samples_done));
    std::map<Id, std::vector<TrackSlice>> calls;
    for_each_message(profile, selection, job.part(samples_done, messages_done), [&](const Message& message, Id object) {
        // Folded calls have no times of their own.
        if (message.is_folded()) {
            return;
        }
        const std::string& buffer = profile.objects()[object].name;
        calls[message.thread].push_back(
            {{profile.elapsed(message.start), profile.elapsed(message.start + message.duration)},
             message.function,
             fmt::format("{}, {} bytes{}{}", name_of(message.kind), message.bytes,
                         buffer.empty() ? "" : " of " + buffer,
                         message.peer_plus_one != 0 ? fmt::format(", rank {}", message.peer_plus_one - 1) : "")});
    });
    for (auto& [thread, slices] : calls) {
        add_track(all, {Track::Kind::messages, thread, std::move(slices)}, time);
    }
    add_counters(all, profile, selection, job.part(messages_done, 1));
    return all;
}

std::string process_label(const Process& process) {
    return printable(process.command) +
           (process.rank_plus_one != 0 ? fmt::format(" rank {}", process.rank_plus_one - 1) : "");
}

} // namespace memsample
