#pragma once

#include "protocol/agreement.hpp"

namespace memsample::agreement {

/// What a rank does in one step: the weight of its samples outside MPI, by code. Its size is fixed.
struct Conduct {
    std::array<float, agent::code_buckets> amounts{};
    float grain = 0; ///< what one sample adds, from which the noise of each amount follows

    /// All zeros if the work has no step.
    static Conduct per_step(const agent::Work& work);
    /// With amounts that sum to 1, for comparing only where the time went.
    static Conduct mix_of(const agent::Work& work);
};

/// Ranks nearer than this are alike. One that does half as much again of the same work is this far away.
inline constexpr float alike = 0.2F;

/// From 0 to 1: the sum of the differences over the sum of the amounts, less what sampling noise explains.
float distance(const Conduct& one, const Conduct& other);
/// The same with the noise left in, which tells the nearer of two that are both alike.
float plain_distance(const Conduct& one, const Conduct& other);

} // namespace memsample::agreement
