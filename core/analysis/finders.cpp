#include "analysis/finders.hpp"

#include "analysis/access_traits.hpp"
#include "analysis/code_map.hpp"
#include "analysis/loop_shape.hpp"
#include "analysis/miss_causes.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_finding = 30;
constexpr double share_for_a_finding = 0.05;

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

void add_scattered_walks(std::vector<Lead>& leads, const Evidence& evidence, const CodeMeasure& measure) {
    const Profile& profile = evidence.profile();
    for (const ScatteredWalk& walk : find_scattered_walks(profile, measure)) {
        if (is_notable(measure, walk.tally) && measure.streams().source != Source::faults) {
            const std::string text = fmt::format(
                "{} {} {} small objects in {}. They hold {} in all, more than L2.{}", code_text(profile, walk.site),
                verb_for(profile.tables().sites[walk.site].kind), format_count(walk.objects.size()),
                cost_text(measure, walk.tally), format_size(walk.bytes), time_text(evidence, measure, walk.site));
            Finding finding{"hot-access", text, links_remedy};
            if (const AccessTraits traits(profile, measure.breakdown(), {.site = walk.site, .object = walk.object});
                traits.crosses_rows) {
                finding.kind = "column-walk";
                explain_column(finding, traits);
            }
            leads.push_back({std::move(finding), walk.site, walk.object, walk.tally.weight});
        }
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
    if (walks_a_column(evidence, stores, traits, pair)) {
        explain_column(finding, traits);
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
    // A collected heap is one object, in which a list may lie beside other data.
    std::set<std::tuple<std::string, Id, bool>> reported;
    for (const Group& whole : measure.pairs()) {
        if (whole.object == 0 || !is_notable(measure, whole.tally) || is_from_other_cores(whole.tally)) {
            continue;
        }
        const Group pair = with_typical_site(evidence, measure, whole);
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
        if (reported.emplace(finding.kind, pair.object, traits.follows_links).second) {
            leads.push_back({std::move(finding), pair.site, pair.object, pair.tally.weight});
        }
    }
    add_scattered_walks(leads, evidence, measure);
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
            leads.push_back({slow_stores_finding(evidence, stores, with_typical_site(evidence, stores, pair)),
                             pair.site, pair.object, tally.l1_miss_amount.sum});
        }
    }
    return leads;
}

} // namespace memsample
