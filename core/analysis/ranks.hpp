#pragma once

#include "analysis/breakdown.hpp"

namespace memsample {

/// The function or the object that sets a rank apart most.
struct RankDifference {
    std::string name;
    bool is_of_code = false;
    double weight = 0;
    double usual_weight = 0; ///< in a typical rank
};

/// Whether a binary is part of an MPI library or of its transports.
bool is_mpi_library(std::string_view path);

struct RankBehaviour {
    std::uint32_t rank = 0;
    Id thread = 0; ///< one of its own
    Tally tally;
    double mpi_weight = 0;   ///< of the samples in the MPI library
    std::size_t cluster = 0; ///< from 1, the largest first; 0 if it has too few samples to tell
    bool is_typical = false; ///< the nearest to its cluster's middle
    bool is_outlier = false;
    double distance = 0; ///< from the middle of the largest cluster, from 0 to 1, beyond sampling noise
    std::optional<RankDifference> difference; ///< only outside that cluster
    std::string top_function;
};

struct Ranks {
    StreamChoice streams;
    Tally total;
    std::vector<RankBehaviour> ranks; ///< in order
    std::size_t clusters = 0;
};

/// Ranks nearer than this behave alike. One that does half as much again of the same work is this far away.
inline constexpr double rank_distance_limit = 0.2;

/// Clusters ranks by the amounts in their functions and objects. Waiting in MPI is the other ranks' doing, so it
/// doesn't count.
Planned<Ranks> plan_ranks(Scan& scan, const Selection& selection, const Job& job);
/// The same, in a scan of its own.
Ranks cluster_ranks(const Profile& profile, const Selection& selection, const Job& job);

/// In order, each once.
std::vector<std::uint32_t> ranks_in(const Tables& tables);

} // namespace memsample
