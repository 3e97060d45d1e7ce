#include "agreement/step_counter.hpp"

#include <algorithm>

namespace memsample::agreement {

using agent::StepKind;

bool StepCounter::is_repeat(std::uint64_t key) {
    constexpr std::size_t most_tries = 8;
    const std::uint64_t iteration = steps_[StepKind::repeats] + 1;
    const std::size_t first = key * 0x9e3779b97f4a7c15 >> 40;
    // What earlier iterations left counts as free. A key that finds no room is left out, as others will repeat.
    for (std::size_t tries = 0; tries < most_tries; ++tries) {
        Seen& place = seen_[(first + tries) % seen_.size()];
        if (place.iteration != iteration) {
            place = {key, iteration};
            return false;
        }
        if (place.key == key) {
            return true;
        }
    }
    return false;
}

void StepCounter::count(std::uint64_t key, bool is_collective_of_job) {
    std::uint64_t& collectives = steps_[StepKind::collectives];
    std::uint64_t& repeats = steps_[StepKind::repeats];
    if (is_repeat(key)) {
        // Before the first repeat lies the program's start.
        if (repeats++ > 0 && collectives > collectives_at_repeat_) {
            collectives_an_iteration_ = collectives - collectives_at_repeat_;
        }
        collectives_at_repeat_ = collectives;
        // The call is the first of the next iteration.
        is_repeat(key);
    }
    if (is_collective_of_job) {
        ++collectives;
        last_gap_ = repeats > repeats_at_collective_ ? repeats - repeats_at_collective_ : last_gap_;
        repeats_at_collective_ = repeats;
    }
}

bool StepCounter::has_rare_collectives() const {
    // A shorter run of repeats is taken for an inner loop, such as a smoother's, of the iteration that a collective
    // ends.
    constexpr std::uint64_t long_gap = 32;
    constexpr std::uint64_t gap_from_start = 4;
    const std::uint64_t gap = steps_[StepKind::repeats] - repeats_at_collective_;
    return std::max(gap, last_gap_) >= (repeats_at_collective_ > 0 ? long_gap : gap_from_start);
}

} // namespace memsample::agreement
