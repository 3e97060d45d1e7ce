#include "agreement/cluster_set.hpp"

#include <utility>

namespace memsample::agreement {
namespace {

void join(Cluster& cluster, const Cluster& other) {
    cluster.size += other.size;
    const float share = static_cast<float>(other.size) / static_cast<float>(cluster.size);
    Conduct& middle = cluster.middle;
    for (std::size_t bucket = 0; bucket < agent::code_buckets; ++bucket) {
        middle.amounts[bucket] += share * (other.middle.amounts[bucket] - middle.amounts[bucket]);
    }
    middle.grain = (1 - share) * (1 - share) * middle.grain + share * share * other.middle.grain;
    if (plain_distance(other.typical, middle) < plain_distance(cluster.typical, middle)) {
        cluster.typical_rank = other.typical_rank;
        cluster.typical = other.typical;
    }
}

} // namespace

void ClusterSet::add(const ClusterSet& other) {
    for (const Cluster& cluster : other.clusters()) {
        add(cluster);
    }
}

void ClusterSet::add(const Cluster& cluster) {
    Cluster* nearest = nullptr;
    float gap = 2;
    for (Cluster& known : std::span(clusters_).first(count_)) {
        if (const float apart = distance(known.middle, cluster.middle); apart < gap) {
            nearest = &known;
            gap = apart;
        }
    }
    if (nearest != nullptr && (gap < alike || (count_ == most_clusters && !join_nearest_two(gap)))) {
        join(*nearest, cluster);
    } else if (count_ < most_clusters) {
        clusters_[count_++] = cluster;
    }
}

void ClusterSet::settle() {
    while (join_nearest_two(alike)) {
    }
}

bool ClusterSet::join_nearest_two(float limit) {
    std::pair<std::size_t, std::size_t> nearest;
    for (std::size_t second = 1; second < count_; ++second) {
        for (std::size_t first = 0; first < second; ++first) {
            if (const float apart = distance(clusters_[first].middle, clusters_[second].middle); apart < limit) {
                nearest = {first, second};
                limit = apart;
            }
        }
    }
    if (nearest.second == 0) {
        return false;
    }
    join(clusters_[nearest.first], clusters_[nearest.second]);
    clusters_[nearest.second] = clusters_[--count_];
    return true;
}

} // namespace memsample::agreement
