#include "analysis/finders.hpp"

#include "analysis/access_traits.hpp"
#include "analysis/code_map.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_finding = 30;
constexpr double share_for_a_finding = 0.05;
constexpr std::uint64_t shortest_row = 256;
constexpr const char* column_remedy = "Swap the loops so that the inner one runs along memory, or work in tiles.";

bool is_notable(const CodeMeasure& measure, const Tally& tally) {
    const std::uint64_t samples = measure.streams().weighing.is_by_kind() ? tally.weighed_samples : tally.samples;
    return samples >= samples_for_a_finding && measure.share_of(tally).low >= share_for_a_finding;
}

/// An object that is named by its site would read as code.
std::string data_text(const Profile& profile, Id id) {
    const DataObject& object = profile.objects()[id];
    const bool is_by_site =
        object.chain != 0 && object.name.starts_with(profile.chains().place(object.chain).describe());
    return (is_by_site && object.source.text.empty() ? "the data allocated by " : "") + object.label();
}

std::string code_text(const Profile& profile, Id site) {
    return place_of(profile.tables(), site).describe();
}

/// For a finding from the hardware, what the timer beside it saw there; otherwise empty.
std::string time_text(const Evidence& evidence, const CodeMeasure& measure, Id site) {
    const CodeMeasure* const timer = evidence.time();
    if (timer == nullptr || timer == &measure || timer->total().samples == 0) {
        return "";
    }
    return fmt::format(" That code has {}.", timer->share_text(timer->share_of(timer->at_line_of(site))));
}

/// The tally's share, and for a wait how long each load took.
std::string cost_text(const CodeMeasure& measure, const Tally& tally) {
    const std::string share = measure.share_text(measure.share_of(tally));
    return measure.streams().weighing.is_wait()
               ? fmt::format("{}, at a mean of {:.0f} cycles", share, ratio(tally.cycles, tally.timed_amount))
               : share;
}

/// What contended lines cost, in words; empty if it is too little for a finding.
std::string contention_cost(const CodeMeasure& measure, const Tally& tally) {
    if (is_notable(measure, tally)) {
        return measure.share_text(measure.share_of(tally));
    }
    // Threads that only write have no wait to show for it.
    const Share of_stores = share_of(tally.store_amount, measure.total().store_amount);
    return tally.stores >= samples_for_a_finding && of_stores.low >= share_for_a_finding
               ? range_text(of_stores) + " of the sampled stores"
               : "";
}

/// Such lines miss however small the data is, so no advice on its size or order would help.
bool is_from_other_cores(const Tally& tally) {
    return 2 * tally.hitm > tally.loads && tally.loads > 0;
}

const char* verb_for(AccessKind kind) {
    if (kind == AccessKind::unknown) {
        return "touches";
    }
    return kind == AccessKind::store ? "writes" : "reads";
}

bool walks_a_column(const Profile& profile, const AccessTraits& traits, const Group& pair) {
    const Tables& tables = profile.tables();
    const DataObject& object = profile.objects()[pair.object];
    const Id own_type = object.type != 0 ? object.type : tables.site_types[pair.site].type;
    const bool steps_over_structs = tables.types[own_type].size == traits.stride;
    return traits.stride >= shortest_row && !steps_over_structs;
}

std::string column_text(const AccessTraits& traits) {
    return fmt::format(" It steps {} bytes at a time, as in a walk down a column, so each access needs another line.",
                       format_count(traits.stride));
}

/// For accesses with no stride. `of_timer` has the timer's samples of them, which show a walk along links.
std::string scatter_remedy(const DataObject& object, const AccessTraits& traits, const Tally& of_timer) {
    constexpr std::uint64_t beyond_tlb = 16 * mib;
    const bool follows_links = of_timer.inferred > of_timer.samples / 2 && of_timer.with_address > of_timer.samples / 2;
    std::string remedy =
        follows_links
            ? "It follows links, one miss after another: lay the nodes out in the order of their use, or use an array."
            : "Shrink the data, bring accesses to one place closer in time, or prefetch.";
    if (traits.footprint >= beyond_tlb && object.huge_page_share && *object.huge_page_share < 0.2) {
        remedy += fmt::format(" Huge pages cover {:.0f}% of it; madvise(MADV_HUGEPAGE) may spare TLB misses.",
                              100 * *object.huge_page_share);
    }
    return remedy;
}

/// Adds the cause of an access's misses to its finding, with the remedy.
void explain_misses(Finding& finding, const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                    const Group& pair) {
    const Profile& profile = evidence.profile();
    const std::vector<Cache>& caches = profile.tables().caches;
    const auto just_missed = std::ranges::find_if(caches, [&](const Cache& cache) {
        return cache.level >= 2 && traits.footprint > cache.size && traits.footprint <= cache.size + cache.size * 3 / 4;
    });
    finding.text += traits.evidence;
    if (walks_a_column(profile, traits, pair)) {
        finding.kind = "column-walk";
        finding.text += column_text(traits);
        finding.remedy = column_remedy;
    } else if (traits.is_sparse()) {
        finding.kind = "sparse-lines";
        finding.text +=
            fmt::format(" Its loop steps {} bytes at a time and uses only {} of them, so most of each line is "
                        "fetched for nothing.",
                        traits.stride, traits.used_bytes != 0 ? std::to_string(traits.used_bytes) : "a few");
        finding.remedy = "Keep the hot members in an array of their own; the fields view shows which they are.";
    } else if (just_missed != caches.end()) {
        finding.kind = "working-set";
        finding.remedy = fmt::format(
            "That is just above L{}: smaller elements, or working in blocks, could make it fit.", just_missed->level);
    } else {
        const CodeMeasure* const timer = evidence.time();
        finding.remedy =
            scatter_remedy(profile.objects()[pair.object], traits,
                           timer != nullptr && timer != &measure ? timer->at_line_of(pair.site) : pair.tally);
    }
}

/// The cause of a wait, as a sentence with a space before it, and its remedy, by the level that has most of it.
std::pair<std::string, std::string> explain_wait(const Tally& tally) {
    if (is_from_other_cores(tally)) {
        return {" Most of those lines had just been written by another core.",
                "Hand data between threads in larger batches, or less often; the sharing view shows who writes it."};
    }
    const auto tier = static_cast<Tier>(std::ranges::max_element(tally.tier_weight) - tally.tier_weight.begin());
    const double percent = 100 * ratio(tally.weight_in(tier), tally.weight);
    switch (tier) {
    case Tier::l1:
        return {fmt::format(
                    " {:.0f}% of that is at hits in L1, so the delay is in the core, and more cache would not help.",
                    percent),
                "Look for loads of what was just stored in another size, for atomic operations, and for TLB misses."};
    case Tier::fill_buffer:
        return {
            fmt::format(" {:.0f}% of that is for lines that were already on their way.", percent),
            "The loop outruns the fetching of its lines: move fewer bytes, fuse it with another pass over the data, or "
            "prefetch farther ahead."};
    case Tier::far:
        return {fmt::format(" {:.0f}% of that is for another node's memory or caches, or for a device.", percent),
                "Keep the thread and its data on one node; the sharing view shows which objects are remote."};
    case Tier::l3:
    case Tier::ram:
    case Tier::missed:
        return {"", "Move fewer bytes, or reuse them while they are in the cache. The levels view shows where they are "
                    "served from."};
    default:
        return {"", "The levels view shows where it is served from."};
    }
}

Finding slow_stores_finding(const Evidence& evidence, const CodeMeasure& stores, const Group& pair) {
    const Profile& profile = evidence.profile();
    const Tally& tally = pair.tally;
    const AccessTraits traits(profile, stores.breakdown(), pair);
    Finding finding{
        "slow-stores",
        fmt::format("{} writes {}, and {} of those stores miss L1. They are {} of all the stores that do.{}{}",
                    code_text(profile, pair.site), data_text(profile, pair.object),
                    range_text(share_of(tally.l1_miss_amount, tally.store_amount)),
                    range_text(share_of(tally.l1_miss_amount, stores.total().l1_miss_amount)),
                    time_text(evidence, stores, pair.site), traits.evidence)};
    if (walks_a_column(profile, traits, pair)) {
        finding.text += column_text(traits);
        finding.remedy = column_remedy;
    } else if (traits.is_stream()) {
        finding.remedy = "Write fewer bytes, or use non-temporal stores if the data is not read again soon.";
    } else {
        finding.remedy = "Write in the order of the addresses, or gather the writes to one line together.";
    }
    return finding;
}

} // namespace

std::vector<Lead> find_contention(const Evidence& evidence, const CodeMeasure& measure) {
    std::map<std::pair<bool, Id>, std::vector<const SharedLine*>> alike;
    for (const SharedLine& line : evidence.sharing_in(measure).lines) {
        alike[{line.is_true, line.uses.front().object}].push_back(&line);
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
        const std::string cost = contention_cost(measure, tally);
        if (handovers < samples_for_a_finding / 2 || cost.empty() || threads.size() < 2) {
            continue;
        }
        const auto [is_true, object] = key;
        const Id site = lines.front()->uses.front().site;
        const Finding finding{
            is_true ? "true-sharing" : "false-sharing",
            fmt::format("{} sharing: {} threads use {} bytes of {} in {}, and write there. That is at {}, for {}.",
                        is_true ? "True" : "False", threads.size(), is_true ? "the same" : "different",
                        lines.size() == 1 ? "one cache line" : fmt::format("{} cache lines", lines.size()),
                        data_text(evidence.profile(), object), code_text(evidence.profile(), site), cost),
            is_true ? "Give each thread a copy of its own, and combine them seldom."
                    : "Pad or align each thread's part to 64 bytes."};
        leads.push_back({finding, site, object, tally.weight, true});
    }
    return leads;
}

std::vector<Lead> find_far_accesses(const Evidence& evidence, const CodeMeasure& measure) {
    const Profile& profile = evidence.profile();
    std::vector<Lead> leads;
    std::set<std::pair<std::string, Id>> reported;
    for (const Group& pair : measure.pairs()) {
        if (pair.object == 0 || !is_notable(measure, pair.tally) || is_from_other_cores(pair.tally)) {
            continue;
        }
        Finding finding{"hot-access",
                        fmt::format("{} {} {} in {}.{}", code_text(profile, pair.site),
                                    verb_for(profile.tables().sites[pair.site].kind), data_text(profile, pair.object),
                                    cost_text(measure, pair.tally), time_text(evidence, measure, pair.site))};
        const AccessTraits traits(profile, measure.breakdown(), pair);
        if (measure.streams().source == Source::faults) {
            const std::uint64_t size = profile.objects()[pair.object].size;
            finding.text += size != 0 ? fmt::format(" Its size is {}.", format_size(size)) : "";
            finding.remedy = "Reusing memory, or huge pages, spare such faults.";
        } else if (traits.is_beyond_l2.value_or(false) && !traits.is_stream()) {
            explain_misses(finding, evidence, measure, traits, pair);
        } else {
            continue;
        }
        if (reported.emplace(finding.kind, pair.object).second) {
            leads.push_back({std::move(finding), pair.site, pair.object, pair.tally.weight});
        }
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
    const auto [cause, remedy] = explain_wait(slowest->tally);
    const std::string text =
        fmt::format("{} waits longest, for {}: {} over {} samples.{}{}", code_text(evidence.profile(), slowest->site),
                    data_text(evidence.profile(), slowest->object), cost_text(loads, slowest->tally),
                    format_count(slowest->tally.loads), cause, time_text(evidence, loads, slowest->site));
    const bool is_near = 2 * slowest->tally.weight_past_l2.sum < slowest->tally.weight;
    return Lead{{"slow-access", text, remedy}, slowest->site, slowest->object, slowest->tally.weight, false, is_near};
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
                {slow_stores_finding(evidence, stores, pair), pair.site, pair.object, tally.l1_miss_amount.sum});
        }
    }
    return leads;
}

} // namespace memsample
