#include "agreement/conduct.hpp"

#include <algorithm>
#include <cmath>

namespace memsample::agreement {
namespace {

Conduct divided(const agent::Work& work, std::uint64_t divisor) {
    Conduct conduct;
    if (divisor == 0 || work.samples == 0) {
        return conduct;
    }
    const float scale = 1 / static_cast<float>(divisor);
    for (std::size_t bucket = 0; bucket < agent::code_buckets; ++bucket) {
        conduct.amounts[bucket] = scale * static_cast<float>(work.weights[bucket]);
    }
    conduct.grain = scale * static_cast<float>(work.weight()) / static_cast<float>(work.samples);
    return conduct;
}

} // namespace

Conduct Conduct::per_step(const agent::Work& work) {
    return divided(work, work.steps);
}

Conduct Conduct::mix_of(const agent::Work& work) {
    return divided(work, work.weight());
}

float distance(const Conduct& one, const Conduct& other) {
    float apart = 0;
    float total = 0;
    for (std::size_t bucket = 0; bucket < agent::code_buckets; ++bucket) {
        const float sum = one.amounts[bucket] + other.amounts[bucket];
        // If the two were the same, they would both have the mean, and differ by about this much.
        const float noise = std::sqrt(sum / 2 * (one.grain + other.grain));
        apart += std::max(std::abs(one.amounts[bucket] - other.amounts[bucket]) - noise, 0.0F);
        total += sum;
    }
    return total > 0 ? apart / total : 0;
}

float plain_distance(const Conduct& one, const Conduct& other) {
    float apart = 0;
    float total = 0;
    for (std::size_t bucket = 0; bucket < agent::code_buckets; ++bucket) {
        apart += std::abs(one.amounts[bucket] - other.amounts[bucket]);
        total += one.amounts[bucket] + other.amounts[bucket];
    }
    return total > 0 ? apart / total : 0;
}

} // namespace memsample::agreement
