#include "analysis/calls/stacks.hpp"

#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

#include <algorithm>

namespace memsample {
namespace {

struct StackCounter {
    struct Sums {
        std::uint64_t samples = 0;
        std::uint64_t weight = 0;
        std::uint64_t periods = 0;
        double squared_weight = 0;

        void operator+=(const Sums& other) {
            *this = {samples + other.samples, weight + other.weight, periods + other.periods,
                     squared_weight + other.squared_weight};
        }
    };

    const Tables& tables;
    CellMap<4, Sums> cells; ///< by process, call, site and object

    static Needs needs() { return {{Field::thread, Field::call, Field::weight}, true}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint64_t times = batch.repeats[row];
            const auto weight = static_cast<double>(batch[Field::weight][row]);
            cells[{tables.threads[batch[Field::thread][row]].process, static_cast<Id>(batch[Field::call][row]),
                   static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch.objects[row])}] +=
                {times, times * batch[Field::weight][row], times * batch.periods[row],
                 static_cast<double>(times) * weight * weight};
        }
    }

    void merge(const StackCounter& other) { cells.merge(other.cells); }
};

} // namespace

std::vector<StackTally> tally_stacks(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                     const Job& job) {
    std::vector<StackTally> stacks;
    const auto add_stack = [&](const auto& key, const StackCounter::Sums& sums) {
        const auto [process, call, site, object] = key;
        stacks.push_back({process, call, site, object, sums.samples, sums.weight, sums.periods, sums.squared_weight});
    };
    scan_for(profile, selection, streams, StackCounter{profile.tables()}, job).cells.for_each(add_stack);
    return stacks;
}

std::vector<Id> sites_of_stack(const Tables& tables, const StackTally& stack) {
    std::vector<Id> sites = sites_of_calls(tables, stack.call != 0 ? stack.call : tables.sites[stack.site].called_from);
    sites.insert(sites.begin(), stack.site);
    return sites;
}

std::vector<CodePlace> frames_of_site(const Tables& tables, Id site) {
    std::vector<CodePlace> frames;
    for (const Frame& frame : tables.frames[site]) {
        frames.push_back({.function = tables.texts[frame.function],
                          .file = tables.texts[frame.file],
                          .line = frame.line,
                          .module = tables.modules[tables.sites[site].module].path});
    }
    return frames.empty() ? std::vector{own_place_of(tables, site)} : frames;
}

} // namespace memsample
