#pragma once

// The pattern in which each piece of data is accessed, by the rules that the findings use.

#include "analysis/movement.hpp"
#include "analysis/phases/phases.hpp"

namespace memsample {

struct AccessPattern {
    Movement movement = Movement::scattered;
    std::int64_t stride = 0;
    bool is_known = false; ///< If not, it is scattered only for all that is known.
};

/// The samples of one site in one object, process and phase.
struct PatternUse {
    std::uint32_t phase = 0; ///< 0 unless phases were told apart
    Id site = 0;
    Id object = 0; ///< 0 for the samples that have none
    Id process = 0;
    double weight = 0;
    std::uint64_t placed = 0; ///< the samples with an address
    std::uint64_t low = UINT64_MAX;
    std::uint64_t last = 0;
    AccessPattern pattern;

    void operator+=(const PatternUse& other);
};

/// The heaviest first. Of a long session, it reads a part that is drawn from all over the selected time. `phases` may
/// be null.
std::vector<PatternUse> survey_patterns(const Profile& profile, const Selection& selection, const Phases* phases,
                                        const Job& job);

/// What one process's object undergoes in one phase.
struct PhasePattern {
    AccessPattern pattern;                ///< that has the most weight
    std::optional<AccessPattern> besides; ///< another that has a good part

    Id site = 0; ///< the heaviest with that pattern
};

struct PatternMap {
    std::map<std::pair<Id, Id>, AccessPattern> by_site_and_object;
    std::map<std::tuple<std::uint32_t, Id, Id>, PhasePattern> in_phases; ///< by phase, process and object
};

PatternMap map_patterns(const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
