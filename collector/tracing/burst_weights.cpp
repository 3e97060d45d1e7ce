#include "tracing/burst_weights.hpp"

#include "support/units.hpp"

#include <algorithm>

namespace memsample {

Pace pace_of(const agent::BurstStart& start, const BurstCode& code) {
    // These are what counting adds, in nanoseconds, as fitted to the traces of fifteen programs. The copy of a return
    // is a jump through a table. And the branch predictors and the instruction cache are trained on the program's own
    // code and not on its copy, which costs the more, the more code there is.
    constexpr double for_an_access = 0.07;
    constexpr double for_a_return = 7;
    constexpr double for_sprawl = 0.6;
    constexpr std::uint64_t steady_faults = 3;

    Pace pace{.counted = ratio(start.paced_accesses, start.paced_time)};
    if (start.paced_accesses <= 1) {
        // The agent could not count, and has given a usual pace.
        return {pace.counted, pace.counted};
    }
    const double counted_time = 1 / pace.counted;
    const double added = for_an_access + for_a_return * code.returns + for_sprawl * code.sprawl;
    const double most_slowing = std::min(1.3 + 2 * code.sprawl, 3.0);
    pace.native = 1 / std::max(counted_time - added, counted_time / most_slowing);
    pace.of_a_fault = start.paced_faults >= steady_faults ? ratio(start.paced_accesses, start.paced_faults) : 0;
    return pace;
}

double accesses_in_gap(const agent::BurstStart& end_of_gap, const Pace& own, const Pace* other) {
    const double by_time = own.native * static_cast<double>(end_of_gap.native_time) / (other != nullptr ? 2 : 1);
    // Code that fills fresh memory is mostly in the kernel, where no tick comes. But its faults count its progress.
    const bool shares_faults = other != nullptr && other->of_a_fault != 0;
    const double by_faults = own.of_a_fault * static_cast<double>(end_of_gap.native_faults) / (shares_faults ? 2 : 1);
    // The faults may also have been those of other code, which the time then gives away.
    const double at_most = 2 * own.native * static_cast<double>(end_of_gap.native_cpu_time);
    return std::max(by_time, std::min(by_faults, at_most));
}

} // namespace memsample
