#include "scan/stand_ins.hpp"

#include "model/stream_traits.hpp"

#include <set>

namespace memsample {
namespace {

std::set<std::uint32_t> ranks_of_threads(const Tables& tables, const std::vector<char>& threads) {
    std::set<std::uint32_t> ranks;
    for (const Thread& thread : tables.threads) {
        if (const std::uint32_t plus_one = tables.processes[thread.process].rank_plus_one;
            plus_one != 0 && threads[thread.id] != 0) {
            ranks.insert(plus_one - 1);
        }
    }
    return ranks;
}

} // namespace

StandIns::StandIns(const Tables& tables, const Selection& selection) {
    if (tables.agreed_windows.empty() || first_stream_that(tables.streams, &StreamTraits::is_windowed) == nullptr) {
        return;
    }
    const std::set<std::uint32_t> selected = ranks_of_threads(tables, selected_threads(tables, selection));
    if (selected.empty()) {
        return;
    }
    // The key is a choice and a rank that kept its window.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> followers;
    for (const DetailWindow& window : tables.windows) {
        if (selected.contains(window.rank_plus_one - 1)) {
            followers[{window.behaviour, window.rank_plus_one - 1}] = 0;
        }
    }
    lacks_windows_ = followers.empty();

    std::set<std::uint32_t> left_out = selected;
    for (const AgreedWindow& part : tables.agreed_windows) {
        left_out.erase(part.rank);
    }
    std::set<std::uint32_t> missing_leaders;
    for (const AgreedWindow& part : tables.agreed_windows) {
        if (!selected.contains(part.rank) || part.leader == part.rank) {
            continue;
        }
        if (const auto leader = followers.find({part.choice, part.leader}); leader != followers.end()) {
            ++leader->second;
        } else {
            left_out.insert(part.rank);
            missing_leaders.insert(part.leader);
        }
    }
    left_out_.assign(left_out.begin(), left_out.end());
    missing_leaders_.assign(missing_leaders.begin(), missing_leaders.end());
    for (const DetailWindow& window : tables.windows) {
        const auto leader = followers.find({window.behaviour, window.rank_plus_one - 1});
        if (leader != followers.end() && leader->second > 0) {
            ranks_by_window_[window.id] = 1 + leader->second;
        }
    }
}

} // namespace memsample
