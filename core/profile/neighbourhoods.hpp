#pragma once

// Most small blocks are not tracked, so an access seldom hits one. This guesses their call chain from the tracked
// blocks around, one instruction at a time. Lying nearby is weak evidence, so a rival is dropped only if it can't be
// what the instruction touches.

#include "profile/heap_chains.hpp"
#include "store/session.hpp"

namespace memsample {

class Neighbourhoods {
public:
    /// The possible chains, the commonest first.
    using Guess = std::vector<Id>;

    Neighbourhoods(const Session& session, const HeapChains& chains, const Job& job);

    /// Equal for the sites of one instruction.
    Id instruction_of(std::uint64_t site) const { return instructions_[site]; }
    /// A neighbourhood's commonest chain.
    Id leader_of(Id region) const;
    /// By instruction and leader. Where too little is known, there is none.
    const std::map<std::pair<Id, Id>, Guess>& guesses() const { return guesses_; }

private:
    struct Sightings;

    void gather(const Session& session, const HeapChains& chains, const Job& job,
                std::map<std::pair<Id, Id>, Sightings>& all) const;
    Guess judge(const Sightings& sightings, const std::map<Id, std::uint64_t>& hits, std::uint64_t least_size) const;

    std::vector<Id> instructions_;
    std::map<Id, std::vector<Neighbour>> members_; ///< by region, the commonest first, with chains in place of calls
    std::map<Id, std::uint64_t> cell_starts_;      ///< by region
    std::map<std::pair<Id, Id>, Guess> guesses_;
};

} // namespace memsample
