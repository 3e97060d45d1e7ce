#include "analysis/layout/activity.hpp"

#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

namespace memsample {
namespace {

constexpr std::size_t fine_slices = 2400;

struct ActivityCounter {
    const Profile& profile;
    std::size_t slices = 1;
    std::optional<Draw> draw;
    CellMap<2, double> weights; ///< by thread and slice
    std::vector<char> has_sample = std::vector<char>(fine_slices);

    Needs needs() const { return {.fields = {Field::time, Field::thread, Field::weight}, .draw = draw}; }

    void add(const Batch& batch) {
        const double scale = ratio(fine_slices, profile.duration());
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::size_t fine = std::min(
                static_cast<std::size_t>(scale * static_cast<double>(profile.elapsed(batch[Field::time][row]))),
                fine_slices - 1);
            has_sample[fine] = 1;
            weights[{static_cast<Id>(batch[Field::thread][row]), static_cast<Id>(fine * slices / fine_slices)}] +=
                static_cast<double>(batch.periods[row]) * batch.stands_for;
        }
    }

    void merge(const ActivityCounter& other) {
        weights.merge(other.weights);
        std::ranges::transform(has_sample, other.has_sample, has_sample.begin(), std::bit_or());
    }
};

std::vector<Range> silences_in(const std::vector<char>& has_sample, std::uint64_t samples, std::uint64_t duration) {
    constexpr double usual_gaps = 8;
    const double shortest = std::max(usual_gaps * ratio(fine_slices, samples), fine_slices / 200.0);
    const auto time_of = [&](auto slice) {
        return static_cast<std::uint64_t>(ratio(slice - has_sample.begin(), fine_slices) *
                                          static_cast<double>(duration));
    };
    std::vector<Range> silences;
    for (auto begin = std::ranges::find(has_sample, 0); begin != has_sample.end();) {
        const auto end = std::find(begin, has_sample.end(), 1);
        if (static_cast<double>(end - begin) >= shortest) {
            silences.push_back({time_of(begin), time_of(end)});
        }
        begin = std::find(end, has_sample.end(), 0);
    }
    return silences;
}

std::vector<RunActivity::Lane> busiest_lanes(const ActivityCounter& counter, const std::map<Id, double>& by_thread) {
    constexpr std::size_t most_lanes = 32;
    std::vector<RunActivity::Lane> lanes;
    lanes.reserve(by_thread.size());
    for (const auto& [thread, weight] : by_thread) {
        lanes.push_back({thread, weight});
    }
    std::ranges::stable_sort(lanes, std::greater(), &RunActivity::Lane::weight);
    lanes.resize(std::min(lanes.size(), most_lanes));
    counter.weights.for_each([&](const auto& key, double weight) {
        if (const auto lane = std::ranges::find(lanes, key[0], &RunActivity::Lane::thread); lane != lanes.end()) {
            lane->density.resize(counter.slices);
            lane->density[key[1]] = weight;
        }
    });
    return lanes;
}

/// The rest of the run.
std::vector<Range> times_outside(const Profile& profile, std::vector<Range> times) {
    std::vector<Range> outside{{0, profile.duration()}};
    for (const Range& range : joined_ranges(std::move(times))) {
        outside.back().end = range.begin;
        outside.push_back({range.end, profile.duration()});
    }
    return outside;
}

/// Of bursts or of windows.
template <class Row> void add_times_of(const Profile& profile, const IdTable<Row>& rows, std::vector<Range>& times) {
    for (const Row& row : rows) {
        times.push_back({profile.elapsed(row.start), profile.elapsed(row.end) + 1});
    }
}

} // namespace

RunActivity survey_activity(const Profile& profile, const Job& job) {
    constexpr std::uint64_t quick_to_read = 8'000'000;
    constexpr std::uint64_t samples_a_slice = 8;
    const StreamChoice streams = fittest_streams(profile, {}, Purpose::time);
    const std::uint64_t samples = stored_samples(profile, streams);
    const bool is_large = samples > quick_to_read;
    // A drawn chunk may lie anywhere in its slice, so the slices of a draw must be the ones that are shown.
    const std::size_t slices = is_large ? 48 : std::clamp<std::uint64_t>(samples / samples_a_slice, 20, 600);
    const std::optional<Draw> draw = is_large ? std::optional(Draw{slices, quick_to_read / 2}) : std::nullopt;
    const ActivityCounter counter = scan_for(profile, {}, streams, ActivityCounter{profile, slices, draw}, job);

    RunActivity activity{.density = std::vector<double>(slices)};
    std::map<Id, double> by_thread;
    counter.weights.for_each([&](const auto& key, double weight) {
        by_thread[key[0]] += weight;
        activity.density[key[1]] += weight;
    });
    activity.threads = by_thread.size();
    activity.lanes = busiest_lanes(counter, by_thread);
    // Where no page was touched first, that too was observed.
    if (!is_large && !streams.traits.sees_only_pages && !streams.traits.has_distances) {
        activity.silences = silences_in(counter.has_sample, samples, profile.duration());
    }
    return activity;
}

std::vector<Range> unobserved_times(const Profile& profile, const Heatmap& map, const RunActivity& activity) {
    const StreamChoice& streams = map.streams;
    std::vector<Range> observed;
    if (streams.traits.is_windowed) {
        add_times_of(profile, profile.tables().windows, observed);
    } else if (!streams.traits.is_censored) {
        observed = times_outside(profile, streams.traits.is_trace ? std::vector<Range>() : activity.silences);
    }
    if (streams.traits.is_censored || map.has_burst_dots) {
        add_times_of(profile, profile.tables().bursts, observed);
    }
    std::vector<Range> times = times_outside(profile, std::move(observed));
    for (const Gap& gap : profile.tables().gaps) {
        if (gap.stream == 0 || std::ranges::count(streams.streams, gap.stream) > 0) {
            times.push_back({profile.elapsed(gap.start), profile.elapsed(gap.end)});
        }
    }
    return joined_ranges(std::move(times));
}

} // namespace memsample
