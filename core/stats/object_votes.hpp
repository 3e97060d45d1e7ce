#pragma once

#include "model/records.hpp"

#include <map>

namespace memsample {

/// Finds the object that stands for a row of a table.
class ObjectVotes {
public:
    /// Object 0 is for the samples that have none.
    void add(Id object, double weight, double samples = 1) {
        Votes& votes = votes_[object];
        votes.weight += weight;
        votes.samples += samples;
    }

    /// However little it has; 0 if no sample has an object.
    Id heaviest() const;
    /// The heaviest. It is 0 if most of the weight has no object, or if only a few stray samples have this one.
    Id top() const;

private:
    struct Votes {
        double weight = 0;
        double samples = 0;
    };

    std::map<Id, Votes> votes_;
};

} // namespace memsample
