#include "advice/hardware_levels.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_line = 30;

/// Only slow loads may have been sampled, so their levels are not enough: they must also fill the line's time.
bool loads_go_far(const Evidence& evidence, Id site) {
    const CodeMeasure* const loads = evidence.loads();
    if (loads == nullptr || !loads->streams().weighing.is_wait() || evidence.time() == nullptr) {
        return false;
    }
    const Tally line = loads->at_line_of(site);
    const double cycles = assumed_cycles_a_nanosecond * evidence.time()->at_line_of(site).weight;
    return line.weight > 0 && share_past_l2(line).low * line.weight >= telling_wait(loads->streams().traits) * cycles;
}

bool stores_go_far(const Evidence& evidence, Id site) {
    constexpr double many = 0.1;
    const CodeMeasure* const stores = evidence.stores();
    const Tally line = stores != nullptr ? stores->at_line_of(site) : Tally{};
    return line.stores >= samples_for_a_line && share_past_l2(line).low >= many;
}

} // namespace

bool times_every_miss(const StreamTraits& traits) {
    return !traits.is_precise || traits.samples_any_instruction;
}

double telling_wait(const StreamTraits& traits) {
    return times_every_miss(traits) ? much_time : much_time / 10;
}

Share share_past_l2(const Tally& tally) {
    return share_of(tally.weight_past_l2, tally.weights());
}

bool is_from_other_cores(const Tally& tally) {
    return 2 * tally.hitm > tally.loads && tally.loads > 0;
}

bool mostly_past_l2(const Tally& tally, const CodeMeasure& loads) {
    // A miss takes so much longer than a hit that a few of the samples make most of the time.
    constexpr double often = 0.03;
    constexpr double much_of_the_wait = 0.3;
    return tally.loads >= samples_for_a_line &&
           share_past_l2(tally).value >= (loads.streams().weighing.is_wait() ? much_of_the_wait : often);
}

bool waits_past_l2(const Evidence& evidence, Id site, bool is_of_stores) {
    return loads_go_far(evidence, site) || (is_of_stores && stores_go_far(evidence, site));
}

bool loads_stay_near(const Evidence& evidence, Id site) {
    const CodeMeasure* const loads = evidence.loads();
    if (loads == nullptr || !loads->streams().weighing.is_wait()) {
        return false;
    }
    // IBS gives a load that hit L1 no latency.
    const Tally line = loads->at_line_of(site);
    return line.has_levels() && line.loads >= samples_for_a_line &&
           (line.weight == 0 || share_past_l2(line).high <= little_time);
}

} // namespace memsample
