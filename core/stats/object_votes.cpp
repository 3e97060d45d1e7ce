#include "stats/object_votes.hpp"

namespace memsample {

Id ObjectVotes::heaviest() const {
    Id heaviest = 0;
    double most = 0;
    for (const auto& [object, votes] : votes_) {
        if (object != 0 && votes.weight > most) {
            heaviest = object;
            most = votes.weight;
        }
    }
    return heaviest;
}

Id ObjectVotes::top() const {
    constexpr double fewest_samples = 3;
    double with_object = 0;
    double without = 0;
    for (const auto& [object, votes] : votes_) {
        (object != 0 ? with_object : without) += votes.weight;
    }
    const Id object = heaviest();
    return object != 0 && with_object >= without && votes_.at(object).samples >= fewest_samples ? object : 0;
}

} // namespace memsample
