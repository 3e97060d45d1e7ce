#include "support/expanded_tree.hpp"

#include "scan/scan.hpp"

#include <cmath>

namespace memsample::test {

ExpandedTree::ExpandedTree(const Profile& profile) : functions_(profile.tables()) {
    CallUnwinder unwinder(profile.tables(), functions_, *this);
    for_each_batch(profile, {}, fittest_streams(profile, {}), {{Field::site, Field::address}}, {},
                   [&](const Batch& batch) { unwinder.add(batch[Field::site], batch[Field::address]); });
    unwinder.finish();
}

void ExpandedTree::enter(std::uint32_t function) {
    calls_.push_back({function, current_, {row_}});
    current_ = static_cast<std::uint32_t>(calls_.size() - 1);
}

void ExpandedTree::leave() {
    calls_[current_].rows.end = row_;
    current_ = calls_[current_].caller;
}

ExpandedTree::ByPath ExpandedTree::totals(Range rows) const {
    ByPath totals;
    std::map<std::pair<const void*, std::uint32_t>, ByPath::value_type*> callees;
    std::vector<ByPath::value_type*> paths(calls_.size());
    for (std::size_t index = 1; index < calls_.size(); ++index) {
        const Call& call = calls_[index];
        const ByPath::value_type* const caller = paths[call.caller];
        ByPath::value_type*& path = callees[{caller, call.function}];
        if (path == nullptr) {
            path = &*totals.try_emplace((caller != nullptr ? caller->first + ";" : "") + functions_[call.function].name)
                         .first;
        }
        paths[index] = path;
        const std::uint64_t end = std::min(call.rows.end, rows.end);
        path->second.calls += rows.contains(call.rows.begin) ? 1 : 0;
        path->second.accesses += end - std::min(end, std::max(call.rows.begin, rows.begin));
    }
    std::erase_if(totals, [](const auto& path) { return path.second.accesses == 0; });
    return totals;
}

ExpandedTree::ByPath ExpandedTree::totals_of(const CallTree& tree, const std::vector<CallPath>& paths) {
    ByPath totals;
    std::vector<std::string> names(paths.size());
    for (std::size_t index = 1; index < paths.size(); ++index) {
        const CallPath& path = paths[index];
        names[index] = (path.parent != 0 ? names[path.parent] + ";" : "") + tree.functions()[path.function].name;
        if (path.accesses > 0) {
            totals[names[index]].calls += static_cast<std::uint64_t>(std::llround(path.calls));
            totals[names[index]].accesses += static_cast<std::uint64_t>(std::llround(path.accesses));
        }
    }
    return totals;
}

} // namespace memsample::test
