#pragma once

#include "profile/heap_history.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// The heap under a selection. That picks blocks by their thread and their call chain, and the times that count.
struct HeapSurvey {
    HeapSurvey(const Profile& profile, const Selection& selection, const Job& job);

    HeapFilter filter;
    HeapHistory history;
    std::vector<Id> chains;          ///< the highest peak first
    std::map<Id, std::string> names; ///< by chain
    HeapCurve curve;                 ///< whose series are the first chains
    double seconds = 0;              ///< that are selected
    bool has_ranges = true;          ///< false if calls went unseen, whose error no range covers
};

/// A frame of a flame graph.
struct Flame {
    Id chain = 0;
    std::size_t depth = 0;
    double start = 0;
    double weight = 0;
};

/// Gives each chain the weight of all that it leads to. The root comes first, and callers before their callees.
std::vector<Flame> stack_flames(const HeapChains& chains, const std::map<Id, double>& weights);
/// The weight of the selected samples, by the chain that allocated their object.
std::map<Id, double> samples_by_chain(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
