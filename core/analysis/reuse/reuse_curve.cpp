#include "analysis/reuse/reuse_curve.hpp"

#include "analysis/reuse/reuse_estimate.hpp"
#include "analysis/reuse/reuse_measure.hpp"
#include "analysis/reuse/reuse_trace.hpp"

namespace memsample {

ReuseCurve reuse_curve(const Profile& profile, const Selection& selection, const Job& job) {
    return reuse_curves(profile, {selection}, job).front();
}

std::vector<ReuseCurve> reuse_curves(const Profile& profile, const std::vector<Selection>& selections, const Job& job) {
    std::vector<StreamChoice> choices;
    std::ranges::transform(selections, std::back_inserter(choices), [&](const Selection& selection) {
        return fittest_streams(profile, selection, Purpose::addresses);
    });
    // An estimate goes phase by phase.
    const bool needs_phases =
        std::ranges::any_of(choices, [](const StreamChoice& streams) { return !streams.traits.has_distances; });
    const double for_phases = needs_phases ? 0.5 : 0;
    const Phases* const phases = needs_phases ? &phases_of(profile, job.part(0, for_phases)) : nullptr;

    Scan scan(profile);
    std::vector<Planned<ReuseCurve>> planned;
    for (std::size_t index = 0; index < selections.size(); ++index) {
        const StreamChoice& streams = choices[index];
        if (streams.traits.is_trace) {
            planned.push_back(plan_curve_of_trace(scan, selections[index], streams));
        } else if (streams.traits.has_distances) {
            planned.push_back(plan_curve_of_bursts(scan, selections[index], streams, job.quiet()));
        } else {
            planned.push_back(plan_estimated_curve(scan, selections[index], *phases, job.quiet()));
        }
    }
    scan.run(job.part(for_phases, 1));
    std::vector<ReuseCurve> curves;
    std::ranges::transform(planned, std::back_inserter(curves),
                           [](const Planned<ReuseCurve>& curve) { return curve(); });
    return curves;
}

} // namespace memsample
