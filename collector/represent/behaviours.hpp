#pragma once

#include "analysis/phases/phase_detector.hpp"

namespace memsample {

/// A stretch of the run, of some tens of milliseconds.
struct Slice {
    std::uint64_t start = 0;
    std::uint32_t behaviour = 0; ///< from 1; 0 while there is none yet
    Signature native;
};

/// Clusters the slices of a run as they come.
class Behaviours {
public:
    /// Further apart than this, two signatures are of different behaviours.
    static constexpr double alike = 0.22;

    /// Fills in the slice's behaviour.
    void classify(Slice& slice);

    std::uint32_t count() const { return static_cast<std::uint32_t>(signatures_.size()); }
    const Signature& signature(std::uint32_t behaviour) const { return signatures_.at(behaviour - 1); }

private:
    std::vector<Signature> signatures_;
    std::uint32_t current_ = 0;
};

} // namespace memsample
