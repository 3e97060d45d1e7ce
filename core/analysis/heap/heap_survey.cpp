#include "analysis/heap/heap_survey.hpp"

#include "analysis/phases/phases.hpp"
#include "scan/scan.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// The events are replayed twice: for the peaks, and then for the curve.
constexpr double for_the_history = 0.5;

std::vector<Range> selected_times(const Profile& profile, const Selection& selection, const Job& job) {
    const Range time = selected_time(profile, selection);
    if (!selection.phase) {
        return {time};
    }
    std::vector<Range> times = phases_of(profile, job).times_of(*selection.phase, time);
    if (times.empty()) {
        throw Error("there is no phase {} in the selected time", *selection.phase);
    }
    return times;
}

std::vector<char> selected_chains(const Profile& profile, const Selection& selection) {
    const HeapChains& chains = profile.chains();
    const auto passing = [&](bool is_wanted, auto matches) {
        std::vector<char> passes(chains.size(), is_wanted ? 0 : 1);
        for (Id chain = 1; is_wanted && chain < chains.size(); ++chain) {
            passes[chain] = passes[chains.caller(chain)] != 0 || matches(chains.place(chain)) ? 1 : 0;
        }
        return passes;
    };
    std::vector<char> passes = passing(!selection.function.empty(), [&](const CodePlace& place) {
        return name_matches(selection.function, place.label());
    });
    const std::vector<char> by_line = passing(selection.lines.has_value(), [&](const CodePlace& place) {
        return place.line >= selection.lines->first && place.line <= selection.lines->last &&
               selection.lines->is_in(std::string(place.file));
    });
    std::vector<char> by_object(chains.size(), selection.object.empty() ? 1 : 0);
    const std::vector<char> objects =
        !selection.object.empty() ? objects_named(profile, selection.object) : std::vector<char>();
    for (std::size_t id = 0; id < objects.size(); ++id) {
        by_object[profile.objects()[id].chain] = objects[id] != 0 ? char{1} : by_object[profile.objects()[id].chain];
    }
    for (std::size_t chain = 0; chain < passes.size(); ++chain) {
        passes[chain] = passes[chain] != 0 && by_line[chain] != 0 && by_object[chain] != 0 ? 1 : 0;
    }
    return passes;
}

struct ObjectWeights {
    std::vector<double> by_object;

    explicit ObjectWeights(const Profile& profile) : by_object(profile.objects().size()) {}

    static Needs needs() { return {{Field::weight}, true}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            by_object[batch.objects[row]] += static_cast<double>(batch[Field::weight][row] * batch.repeats[row]);
        }
    }

    void merge(const ObjectWeights& other) {
        std::ranges::transform(by_object, other.by_object, by_object.begin(), std::plus());
    }
};

} // namespace

HeapSurvey::HeapSurvey(const Profile& profile, const Selection& selection, const Job& job)
    : filter{selected_threads(profile.tables(), selection), selected_chains(profile, selection),
             selected_times(profile, selection, job.quiet())},
      history(profile.session(), profile.chains(), filter, job.part(0, for_the_history)),
      has_ranges(profile.tables().heap.is_complete()) {
    constexpr std::size_t most_series = 7;
    for (const auto& [chain, use] : history.chains) {
        if (use.level.highest() > 0) {
            chains.push_back(chain);
        }
    }
    names = profile.chains().distinctions_among(chains);
    std::ranges::stable_sort(chains, std::greater(),
                             [this](Id chain) { return history.chains.at(chain).level.peak().value; });
    std::map<std::string, int> times_used;
    for (const Id chain : chains) {
        names[chain].insert(0, profile.chains().place(chain).describe());
        const int times = ++times_used[names[chain]];
        names[chain] += times > 1 ? fmt::format(" #{}", times) : "";
    }
    curve =
        trace_heap(profile.session(), profile.chains(), filter, history,
                   {chains.begin(), chains.begin() + static_cast<std::ptrdiff_t>(std::min(chains.size(), most_series))},
                   job.part(for_the_history, 1));
    for (const Range& time : filter.times) {
        seconds += to_seconds(time.end - time.begin);
    }
}

std::vector<Flame> stack_flames(const HeapChains& chains, const std::map<Id, double>& weights) {
    std::vector<double> totals(chains.size());
    for (const auto& [chain, weight] : weights) {
        totals[chain] = std::max(weight, 0.0);
    }
    std::map<Id, std::vector<Id>> callees;
    for (auto chain = static_cast<Id>(chains.size()); --chain > 0;) {
        if (totals[chain] > 0) {
            totals[chains.caller(chain)] += totals[chain];
            callees[chains.caller(chain)].push_back(chain);
        }
    }
    std::vector<Flame> flames{{0, 0, 0, totals[0]}};
    for (std::size_t index = 0; index < flames.size(); ++index) {
        Flame next = flames[index];
        std::vector<Id>& own = callees[next.chain];
        std::ranges::stable_sort(own, std::greater(), [&](Id chain) { return totals[chain]; });
        for (const Id chain : own) {
            flames.push_back({chain, next.depth + 1, next.start, totals[chain]});
            next.start += totals[chain];
        }
    }
    return flames;
}

std::map<Id, double> samples_by_chain(const Profile& profile, const Selection& selection, const Job& job) {
    const std::vector<double> by_object =
        scan_for(profile, selection, fittest_streams(profile, selection), ObjectWeights(profile), job).by_object;
    std::map<Id, double> weights;
    for (std::size_t object = 0; object < by_object.size(); ++object) {
        weights[profile.objects()[object].chain] += by_object[object];
    }
    weights.erase(0);
    return weights;
}

} // namespace memsample
