#pragma once

#include "agreement/conduct.hpp"

#include <span>

namespace memsample::agreement {

/// With so many, a verdict stays below 4 KiB, which MPI libraries send without asking the receiver first.
inline constexpr std::size_t most_clusters = 14;

struct Cluster {
    std::uint32_t size = 0;
    std::uint32_t typical_rank = 0;
    Conduct middle;  ///< the mean of its ranks
    Conduct typical; ///< that rank's own
};

/// The clusters of any number of ranks, in a fixed size. Two sets combine into one, so a tree of them needs no rank to
/// see more than two. A cluster joins the nearest one that is alike. Where there is none and no room, the nearest two
/// of all are joined, so the ranks that differ most are the last to be lost.
class ClusterSet {
public:
    void add_rank(std::uint32_t rank, const Conduct& conduct) { add({1, rank, conduct, conduct}); }
    void add(const ClusterSet& other);
    /// Joins the clusters that have become alike as their middles moved.
    void settle();

    std::span<const Cluster> clusters() const { return std::span(clusters_).first(count_); }

private:
    void add(const Cluster& cluster);
    /// False if the nearest two are no nearer than `limit`.
    bool join_nearest_two(float limit);

    std::uint32_t count_ = 0;
    std::array<Cluster, most_clusters> clusters_{};
};

} // namespace memsample::agreement
