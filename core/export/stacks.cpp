#include "export/stacks.hpp"

#include "analysis/cursor.hpp"
#include "support/hash.hpp"

#include <algorithm>

namespace memsample {

std::vector<StackTally> tally_stacks(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                     const Job& job) {
    std::vector<StackTally> stacks;
    std::unordered_map<std::array<Id, 4>, std::size_t, WordsHash> places;
    for (Cursor cursor(profile, selection, streams, {{Field::thread, Field::call, Field::weight}, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const std::array key{profile.tables().threads[(*batch)[Field::thread][row]].process,
                                 static_cast<Id>((*batch)[Field::call][row]),
                                 static_cast<Id>((*batch)[Field::site][row]), static_cast<Id>(batch->objects[row])};
            const auto [place, is_new] = places.try_emplace(key, stacks.size());
            StackTally& stack =
                is_new ? stacks.emplace_back(StackTally{key[0], key[1], key[2], key[3]}) : stacks[place->second];
            ++stack.samples;
            stack.weight += (*batch)[Field::weight][row];
            stack.periods += batch->period(row);
        }
    }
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
    return frames.empty() ? std::vector{place_of(tables, site)} : frames;
}

} // namespace memsample
