#include "report/agreement_words.hpp"
#include "report/common_columns.hpp"
#include "report/finding_words.hpp"
#include "report/views.hpp"
#include "support/number_list.hpp"

#include <algorithm>

namespace memsample {
namespace {

struct RankCluster {
    std::vector<std::uint32_t> ranks;
    RankBehaviour example;
    double weight = 0;
};

const char* standing_of(const RankBehaviour& rank) {
    if (rank.is_outlier) {
        return "outlier";
    }
    return rank.is_typical ? "typical" : "";
}

NamedTable clusters_table(const Ranks& ranks) {
    std::vector<RankCluster> clusters(ranks.clusters);
    for (const RankBehaviour& rank : ranks.clusters > 0 ? std::span(ranks.ranks) : std::span<const RankBehaviour>()) {
        RankCluster& cluster = clusters[rank.cluster - 1];
        cluster.example = cluster.ranks.empty() || rank.is_typical ? rank : cluster.example;
        cluster.ranks.push_back(rank.rank);
        cluster.weight += rank.tally.weight;
    }
    return {"clusters", "Clusters",
            Table::of(clusters,
                      [&](Table& table, const RankCluster& cluster) {
                          table.put("cluster", "cluster", Style::number, std::uint64_t{cluster.example.cluster});
                          table.put("size", "size", Style::count, std::uint64_t{cluster.ranks.size()});
                          table.put("ranks", "", Style::text, format_number_list(cluster.ranks, SIZE_MAX));
                          table.put("", "ranks", Style::text, format_number_list(cluster.ranks));
                          table.subject().owner.rank = cluster.example.rank;
                          table.put("typical_rank", "typical rank", Style::number, std::uint64_t{cluster.example.rank});
                          table.put("top_function", "top function", Style::symbol, known(cluster.example.top_function));
                      }),
            12};
}

} // namespace

Report ranks_view(const Profile& profile, const Query& query, const Job& job) {
    const Ranks ranks = cluster_ranks(profile, query.selection, job);
    std::vector<RankBehaviour> rows = ranks.ranks;
    std::ranges::stable_sort(rows, std::greater(), [](const RankBehaviour& rank) {
        return std::tuple(rank.is_outlier, rank.is_typical, rank.is_outlier ? rank.distance : 0);
    });
    auto leaders = leaders_by_rank(profile.tables());
    Report report{.title = "Ranks"};
    report.table = Table::of(rows, [&](Table& table, const RankBehaviour& rank) {
        const Tables& tables = profile.tables();
        table.subject().owner.rank = rank.rank;
        table.put("rank", "rank", Style::number, std::uint64_t{rank.rank});
        table.put("host", "host", Style::text, known(tables.processes[tables.threads[rank.thread].process].host));
        table.put("cluster", "cluster", Style::number, known(rank.cluster));
        table.put("typical", "", Style::text, rank.is_typical);
        table.put("outlier", "", Style::text, rank.is_outlier);
        table.put("", "is", Style::text, known(standing_of(rank)));
        table.put("kept_by", "kept by", Style::text, known(format_number_list(leaders[rank.rank], SIZE_MAX)));
        put_share(table, rank.tally, ranks.total, ranks.streams);
        table.put("mpi_share", "in MPI", Style::share, ratio(rank.mpi_weight, rank.tally.weight));
        table.put("distance", "distance", Style::number, known_if(rank.cluster != 0, rank.distance));
        table.put("top_function", "top function", Style::symbol, known(rank.top_function));
        table.put("difference", "difference", Style::text,
                  known(rank.difference ? difference_text(*rank.difference, ranks.streams.unit) : ""));
    });
    report.more.push_back(clusters_table(ranks));
    if (!profile.tables().agreed_windows.empty()) {
        report.more.push_back(agreed_windows_table(profile));
    }
    describe_streams(report, profile, ranks.streams);
    if (ranks.ranks.empty()) {
        report.notes = {
            "There are no MPI ranks here. Record with `mpirun -n 4 memsample record -o run/%r.msample ./app`, "
            "and open the folder."};
    } else if (ranks.clusters == 0) {
        report.notes.emplace_back("The ranks have too few samples to be compared.");
    } else {
        report.notes.push_back(fmt::format(
            "The distance from the largest cluster is the part of the work outside MPI that differs, by function or by "
            "object, beyond sampling noise. Ranks within {} are alike.",
            rank_distance_limit));
    }
    return report;
}

} // namespace memsample
