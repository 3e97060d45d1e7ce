#include "report/agreement_words.hpp"

#include "support/number_list.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// The ranks for which one rank kept one window.
struct Following {
    AgreedWindow window; ///< the leader's own, if its file is there
    std::vector<std::uint32_t> ranks;
};

std::string named_ranks(const std::vector<std::uint32_t>& ranks) {
    return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", format_number_list(ranks));
}

std::string stand_ins_text(const StreamChoice& choice) {
    const StandIns& stand_ins = choice.stand_ins;
    std::vector<std::string> sentences;
    if (stand_ins.has_shared_windows() && (choice.traits.is_trace || stand_ins.left_out().empty())) {
        sentences.emplace_back(
            choice.traits.is_trace
                ? "A traced rank's windows, and so its objects, count once for each selected rank that it "
                  "stands for; the ranks view tells which."
                : "Only some ranks were traced, so this is from the samples of all.");
    }
    if (!stand_ins.left_out().empty()) {
        sentences.push_back(fmt::format("No window here stands for all the run of {}, {}.",
                                        named_ranks(stand_ins.left_out()),
                                        choice.traits.is_trace ? "which the figures lack" : "so this is from samples"));
    }
    if (!stand_ins.missing_leaders().empty()) {
        sentences.push_back(
            fmt::format("The ranks agreed to trace {} instead.", named_ranks(stand_ins.missing_leaders())));
    }
    return join(sentences, " ");
}

} // namespace

void note_stand_ins(std::vector<std::string>& notes, const StreamChoice& choice) {
    if (std::string text = stand_ins_text(choice); !text.empty()) {
        notes.push_back(std::move(text));
    }
}

NamedTable agreed_windows_table(const Profile& profile) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, Following> by_leader;
    for (const AgreedWindow& window : profile.tables().agreed_windows) {
        Following& following = by_leader[{window.choice, window.leader}];
        following.window = following.ranks.empty() || window.rank == window.leader ? window : following.window;
        following.ranks.push_back(window.rank);
    }
    std::vector<Following> rows;
    rows.reserve(by_leader.size());
    for (auto& [key, following] : by_leader) {
        std::ranges::sort(following.ranks);
        rows.push_back(std::move(following));
    }
    const auto put_row = [&](Table& table, const Following& following) {
        const AgreedWindow& window = following.window;
        table.subject().owner.rank = window.leader;
        table.put("window", "window", Style::number, std::uint64_t{window.choice});
        table.put("first_iteration", "from iteration", Style::count, window.first_iteration);
        table.put("iterations", "iterations", Style::count, window.iterations);
        table.put("counted_by", "counted by", Style::text, window.counts_repeats ? "repeats" : "collectives");
        table.put("start_s", "from", Style::seconds, to_seconds(profile.elapsed(window.start)));
        table.put("end_s", "", Style::seconds, to_seconds(profile.elapsed(window.end)));
        table.put("rank", "kept by", Style::number, std::uint64_t{window.leader});
        table.put("outlier", "", Style::text, window.is_outlier);
        table.put("", "is", Style::text, window.is_outlier ? "outlier" : "typical");
        table.put("ranks", "", Style::text, format_number_list(following.ranks, SIZE_MAX));
        table.put("", "for ranks", Style::text, format_number_list(following.ranks));
    };
    return {"agreed", "Agreed while running", Table::of(rows, put_row), 12};
}

std::map<std::uint32_t, std::vector<std::uint32_t>> leaders_by_rank(const Tables& tables) {
    std::map<std::uint32_t, std::vector<std::uint32_t>> leaders;
    for (const AgreedWindow& window : tables.agreed_windows) {
        std::vector<std::uint32_t>& own = leaders[window.rank];
        if (!std::ranges::binary_search(own, window.leader)) {
            own.insert(std::ranges::upper_bound(own, window.leader), window.leader);
        }
    }
    return leaders;
}

} // namespace memsample
