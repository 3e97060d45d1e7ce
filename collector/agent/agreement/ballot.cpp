#include "agreement/ballot.hpp"

#include <algorithm>

namespace memsample::agreement {

void Ballot::add(const Ballot& other) {
    ranks += other.ranks;
    finished += other.finished;
    unready += other.unready;
    restless += other.restless;
    want_repeats += other.want_repeats;
    for (std::size_t place = 0; place < remembered_choices; ++place) {
        unlike_choice[place] += other.unlike_choice[place];
    }
    is_trace = is_trace || other.is_trace;
    samples = std::max(samples, other.samples);
    samples_a_step = std::max(samples_a_step, other.samples_a_step);
    collectives_an_iteration = std::max(collectives_an_iteration, other.collectives_an_iteration);
    for (const agent::StepKind kind : agent::step_kinds) {
        const Progress& own = progress[kind];
        const Progress& theirs = other.progress[kind];
        progress[kind] = {std::min(own.least, theirs.least), std::max(own.most, theirs.most),
                          std::max(own.recent, theirs.recent), std::max(own.steps_a_second, theirs.steps_a_second)};
    }
    clusters.add(other.clusters);
}

} // namespace memsample::agreement
