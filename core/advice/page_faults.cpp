#include "advice/page_faults.hpp"

#include "profile/heap_history.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

std::uint64_t fault_count(const Tables& tables) {
    return tables.counters.empty() ? 0 : tables.counters.back().faults - tables.counters_at_start().faults;
}

/// The chain whose freed blocks add up to the most, and those bytes.
std::pair<Id, double> most_churning_chain(const Profile& profile, const Job& job) {
    const HeapHistory history(profile.session(), profile.chains(), {.times = {Range{}}}, job.quiet());
    std::pair<Id, double> most;
    for (const auto& [chain, use] : history.chains) {
        // The allocator keeps small blocks for itself, and their memory comes back with no fault.
        const double churn = use.level.allocated.total() - use.level.peak().value;
        if (churn > most.second && use.level.allocated.total() >= use.level.blocks * large_block_bytes) {
            most = {chain, churn};
        }
    }
    return most;
}

/// The heaviest line at the chain's blocks, or with no chain at the largest object that is written.
const Group* pair_that_faults(const Profile& profile, const CodeMeasure& measure, Id chain) {
    const Group* best = nullptr;
    for (const Group& pair : measure.pairs()) {
        const DataObject& object = profile.objects()[pair.object];
        if (chain != 0 && object.chain == chain) {
            return &pair;
        }
        if (chain == 0 && pair.tally.stores > 0 &&
            object.size > (best != nullptr ? profile.objects()[best->object].size : huge_page_bytes)) {
            best = &pair;
        }
    }
    return best;
}

/// Where the faults themselves were sampled, they show their place.
std::optional<Lead> most_sampled_faults(const Evidence& evidence) {
    const CodeMeasure& measure = evidence.main();
    const auto pair = std::ranges::find_if(measure.pairs(), [](const Group& one) { return one.object != 0; });
    if (pair == measure.pairs().end() || !is_notable(measure, pair->tally)) {
        return std::nullopt;
    }
    const finding::PageFaults found{
        .site = pair->site, .object = pair->object, .sampled = measure.measured_share_of(pair->tally)};
    return Lead{{found}, pair->site, pair->object, pair->tally.weight};
}

} // namespace

double time_in_faults(const Evidence& evidence) {
    // Giving the pages back takes time too, and under a hypervisor a page's first use is far slower than its later
    // ones.
    constexpr double most_over_usual = 3;
    const Tables& tables = evidence.profile().tables();
    const Ending ending = tables.ending.value_or(Ending{});
    if (!ending.has_usage || ending.was_traced || evidence.selection() != Selection{} || evidence.time() == nullptr ||
        std::ranges::any_of(tables.streams, &Stream::has_kernel)) {
        return 0;
    }
    return std::min(static_cast<double>(ending.system_time),
                    most_over_usual * penalties_of(tables).page_fault * static_cast<double>(fault_count(tables)));
}

std::optional<Lead> find_page_faults(const Evidence& evidence, const LoopDiagnosis& loops, const Job& job) {
    if (evidence.main().streams().traits.sees_only_pages) {
        return most_sampled_faults(evidence);
    }
    // Every program must touch its memory once, so that takes more to be worth a word.
    constexpr double least_share = 0.1;
    constexpr double least_share_of_first_touches = 0.25;
    constexpr double least_time = 60 * millisecond;
    const Profile& profile = evidence.profile();
    const Tables& tables = profile.tables();
    const double time = time_in_faults(evidence);
    const double share = ratio(time, time + loops.working_time());
    if (share < least_share || time < least_time || !loops.measure().streams().traits.is_timed) {
        return std::nullopt;
    }
    finding::PageFaults found{
        .faults = fault_count(tables), .time_share = share, .peak_bytes = tables.ending.value_or(Ending{}).peak_bytes};
    const auto faulted_bytes = static_cast<double>(found.faults * smallest_page_bytes);
    const auto [chain, churn] = most_churning_chain(profile, job);
    // The peak is that of one process, and says nothing of the others' faults.
    const bool is_alone = tables.processes.size() <= 3 && found.peak_bytes != 0;
    const double beyond_peak = std::max(1 - ratio(found.peak_bytes, faulted_bytes), 0.0);
    const double again = is_alone ? beyond_peak : std::min(ratio(churn, faulted_bytes), beyond_peak);
    found.touches_again = again >= 0.5;
    if (!found.touches_again && (share < least_share_of_first_touches || !is_alone)) {
        return std::nullopt;
    }
    found.chain = found.touches_again && churn >= again * faulted_bytes / 4 ? chain : 0;
    if (const Group* const pair = pair_that_faults(profile, loops.measure(), found.chain)) {
        found.site = pair->site;
        found.object = pair->object;
    }
    // The way into the kernel and back counts as the program's own time, and it then finds its caches cold.
    const double in_own_code = found.site != 0 ? loops.measure().at_line_of(found.site).weight : 0;
    TimeByCase saved;
    for (const Case& one : loops.cases()) {
        // The kernel's count of its time is good to about a tenth.
        const double spared = found.touches_again ? again * FactorRange{1.05, 0.85}.at(one.luck[0])
                                                  : spared_by_huge_pages.at(one.luck[0]);
        saved.push_back(spared * (time + std::min(in_own_code, time / 2) * 0.7 * one.luck[1]));
    }
    const double threads = loops.loops().empty() ? 1 : loops.loops().front().threads;
    return Lead{{found, loops.speedup_from(saved, threads)}, found.site, found.object, time};
}

} // namespace memsample
