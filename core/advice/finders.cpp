#include "advice/finders.hpp"
#include "advice/hardware_levels.hpp"
#include "analysis/reuse/strides.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_finding = 30;
constexpr double share_for_a_finding = 0.05;

/// For a finding from the hardware, what the timer beside it saw at the site's line.
std::optional<MeasuredShare> time_beside(const Evidence& evidence, const CodeMeasure& measure, Id site) {
    const CodeMeasure* const timer = evidence.time();
    if (timer == nullptr || timer == &measure || timer->total().samples == 0) {
        return std::nullopt;
    }
    return timer->measured_share_of(timer->at_line_of(site));
}

/// None if it is too little for a finding.
std::optional<std::variant<MeasuredShare, Share>> contention_cost(const CodeMeasure& measure, const Tally& tally) {
    if (is_notable(measure, tally)) {
        return measure.measured_share_of(tally);
    }
    const Share of_stores = share_of(tally.store_amount, measure.total().store_amount);
    if (tally.stores >= samples_for_a_finding && of_stores.low >= share_for_a_finding) {
        return of_stores;
    }
    return std::nullopt;
}

finding::SlowStores slow_stores_finding(const Evidence& evidence, const CodeMeasure& stores, const Group& pair) {
    const Tally& tally = pair.tally;
    const std::uint64_t stride = length_of(evidence.profile().tables().usages[pair.site].stride);
    return {pair.site,
            pair.object,
            share_of(tally.l1_miss_amount, tally.store_amount),
            share_of(tally.l1_miss_amount, stores.total().l1_miss_amount),
            time_beside(evidence, stores, pair.site),
            stride};
}

} // namespace

bool is_notable(const CodeMeasure& measure, const Tally& tally) {
    const std::uint64_t samples = measure.streams().weighing.is_by_kind() ? tally.weighed_samples : tally.samples;
    return samples >= samples_for_a_finding && measure.share_of(tally).low >= share_for_a_finding;
}

AccessCost cost_of_access(const Evidence& evidence, const CodeMeasure& measure, const Tally& tally, Id site) {
    const bool is_wait = measure.streams().weighing.is_wait();
    AccessCost cost{measure.measured_share_of(tally),
                    is_wait ? std::optional(ratio(tally.cycles, tally.timed_amount)) : std::nullopt,
                    time_beside(evidence, measure, site)};
    if (const CodeMeasure* const loads = evidence.loads();
        loads != nullptr && loads != &measure && loads->at_line_of(site).weight > 0) {
        cost.beside = loads->measured_share_of(loads->at_line_of(site));
    }
    return cost;
}

std::vector<Lead> find_contention(const Profile& profile, const CodeMeasure& measure) {
    std::map<std::tuple<bool, Id, Id>, std::vector<const SharedLine*>> alike;
    for (const SharedLine& line : measure.sharing().lines) {
        const Id object = line.uses.front().object;
        const Id chain = profile.objects()[object].chain;
        alike[{line.is_true, chain, chain != 0 ? 0 : object}].push_back(&line);
    }
    std::vector<Lead> leads;
    for (const auto& [key, lines] : alike) {
        Tally tally;
        std::uint64_t handovers = 0;
        std::set<Id> threads;
        for (const SharedLine* line : lines) {
            tally += line->tally;
            handovers += line->handovers;
            std::ranges::transform(line->uses, std::inserter(threads, threads.end()), &LineUse::thread);
        }
        const auto cost = contention_cost(measure, tally);
        // A trace proves only a few of its handovers, so there it is enough that the lines were listed.
        const bool is_contended = measure.streams().traits.is_trace || handovers >= samples_for_a_finding / 2;
        if (!is_contended || !cost || threads.size() < 2) {
            continue;
        }
        const bool is_true = lines.front()->is_true;
        const Id object = lines.front()->uses.front().object;
        const Id site = lines.front()->uses.front().site;
        const finding::Contention found{is_true, threads.size(), lines.size(), site, object, *cost};
        leads.push_back({{found}, site, object, tally.weight, true});
    }
    return leads;
}

std::optional<Lead> find_longest_wait(const Evidence& evidence, const CodeMeasure& loads) {
    constexpr double slower_than_l2_hits = 30;
    const auto slowest = std::ranges::find_if(loads.pairs(), [](const Group& pair) { return pair.object != 0; });
    if (!loads.streams().weighing.is_wait() || slowest == loads.pairs().end() ||
        slowest->tally.loads < samples_for_a_finding ||
        ratio(slowest->tally.cycles, slowest->tally.timed_amount) < slower_than_l2_hits) {
        return std::nullopt;
    }
    const Tally& tally = slowest->tally;
    const auto tier = static_cast<Tier>(std::ranges::max_element(tally.tier_weight) - tally.tier_weight.begin());
    const finding::LongestWait found{slowest->site,
                                     slowest->object,
                                     cost_of_access(evidence, loads, tally, slowest->site),
                                     tally.loads,
                                     is_from_other_cores(tally),
                                     tier,
                                     ratio(tally.weight_in(tier), tally.weight)};
    const bool is_near = 2 * tally.weight_past_l2.sum < tally.weight;
    return Lead{{found}, slowest->site, slowest->object, tally.weight, false, is_near};
}

std::vector<Lead> find_slow_stores(const Evidence& evidence, const CodeMeasure& stores) {
    // A sweep of 8-byte stores misses once in eight.
    constexpr double least_miss_ratio = 0.08;
    // A miss costs ten hits at the least, so this many are 5% of the cost of all the stores.
    constexpr double least_of_all_stores = share_for_a_finding / 10;
    const Tally& total = stores.total();
    std::vector<Lead> leads;
    for (const Group& pair : stores.pairs()) {
        const Tally& tally = pair.tally;
        // A loop that its stores hold up makes few of them. But at a fixed frequency, it still draws many samples.
        const bool is_large = tally.l1_miss_amount.sum >= least_of_all_stores * total.store_amount.sum ||
                              ratio(tally.l1_misses, total.samples) >= least_of_all_stores;
        if (pair.object != 0 && is_large && tally.l1_misses >= samples_for_a_finding &&
            share_of(tally.l1_miss_amount, tally.store_amount).low >= least_miss_ratio &&
            share_of(tally.l1_miss_amount, total.l1_miss_amount).low >= share_for_a_finding) {
            leads.push_back(
                {{slow_stores_finding(evidence, stores, pair)}, pair.site, pair.object, tally.l1_miss_amount.sum});
        }
    }
    return leads;
}

} // namespace memsample
