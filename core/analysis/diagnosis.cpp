#include "analysis/diagnosis.hpp"

#include "analysis/access_traits.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_finding = 30;
constexpr double share_for_a_finding = 0.05;

class Doctor {
public:
    Doctor(const Profile& profile, const Breakdown& breakdown, const Sharing& sharing)
        : profile_(profile), tables_(profile.tables()), breakdown_(breakdown), sharing_(sharing),
          source_(breakdown.streams().source), pairs_(breakdown.groups({Key::line, Key::object}, false)) {}

    Diagnosis examine() {
        Diagnosis diagnosis;
        judge(diagnosis);
        add_sharing();
        for (const Group& pair : pairs_) {
            if (pair.object != 0 && is_notable(pair.tally)) {
                add_access(pair);
            }
        }
        add_slowest();
        std::ranges::stable_sort(found_, std::greater(), &std::pair<double, Finding>::first);
        std::ranges::transform(found_, std::back_inserter(diagnosis.findings), &std::pair<double, Finding>::second);
        return diagnosis;
    }

private:
    bool is_notable(const Tally& tally) const {
        return tally.samples >= samples_for_a_finding &&
               breakdown_.streams().share_of(tally.weight, breakdown_.total()).low >= share_for_a_finding;
    }

    std::string share_text(double weight) const {
        const Share share = breakdown_.streams().share_of(weight, breakdown_.total());
        const char* const what = source_ == Source::timer    ? "sampled time"
                                 : source_ == Source::faults ? "page faults"
                                 : source_ == Source::other  ? "sampled events"
                                 : source_ == Source::trace  ? "traced accesses"
                                                             : "sampled accesses";
        return breakdown_.streams().is_complete() ? fmt::format("{} of the {}", format_percent(share.value), what)
                                                  : fmt::format("{:.0f}% ({:.0f}-{:.0f}%) of the {}", 100 * share.value,
                                                                100 * share.low, 100 * share.high, what);
    }

    /// An object that is named by its site would read as code.
    std::string data_text(Id id) const {
        const DataObject& object = profile_.objects()[id];
        const bool is_by_site =
            object.chain != 0 && object.name.starts_with(profile_.chains().place(object.chain).describe());
        return (is_by_site ? "the data allocated by " : "") + object.name;
    }

    void judge(Diagnosis& diagnosis) const {
        constexpr std::uint64_t fewest_samples = 100;
        if (breakdown_.total().samples < fewest_samples) {
            diagnosis.evidence = fmt::format("{} samples are too few to tell.", breakdown_.total().samples);
        } else if (source_ == Source::timer) {
            judge_by_time(diagnosis);
        } else if (breakdown_.total().has_levels()) {
            judge_by_levels(diagnosis);
        } else {
            diagnosis.evidence = source_ == Source::trace ? "A trace shows accesses, and not the time that they take."
                                                          : "These samples show nothing of waiting for memory.";
        }
    }

    void judge_by_time(Diagnosis& diagnosis) const {
        constexpr double much = 0.4;
        constexpr double little = 0.2;
        std::map<Id, double> contended;
        for (const SharedLine& line : sharing_.lines) {
            contended[line.uses.front().object] += line.tally.weight;
        }
        double far = 0;
        double unclear = 0;
        for (const Group& pair : pairs_) {
            if (pair.tally.loads + pair.tally.stores == 0) {
                continue;
            }
            const AccessTraits traits(profile_, breakdown_, pair);

            const double shared = std::min(contended[pair.object], pair.tally.weight);
            contended[pair.object] -= shared;
            far += shared;
            if (traits.is_beyond_l2.value_or(true)) {
                // A stream may wait for memory, or for the arithmetic on what it loads.
                (traits.is_beyond_l2 && !traits.is_stream() ? far : unclear) += pair.tally.weight - shared;
            }
        }
        const Tally& total = breakdown_.total();
        diagnosis.is_memory_bound = share_of(far, total).low >= much                ? Answer::yes
                                    : share_of(far + unclear, total).high <= little ? Answer::no
                                                                                    : Answer::unknown;
        diagnosis.evidence =
            fmt::format("{} is at accesses to data beyond L2, or to lines that threads contend for.", share_text(far));
        if (diagnosis.is_memory_bound == Answer::unknown && unclear > 0.05 * total.weight) {
            diagnosis.evidence +=
                fmt::format(" For another {:.0f}%, at streams or unknown data, the samples can't tell.",
                            100 * ratio(unclear, total.weight));
        }
    }

    /// PEBS sees only slow loads, so their levels alone don't say how much they matter.
    void judge_by_levels(Diagnosis& diagnosis) const {
        const Tally& total = breakdown_.total();
        const auto weight_of = [&](Tier tier) { return total.tier_weight.at(static_cast<std::size_t>(tier)); };
        const double beyond =
            weight_of(Tier::l3) + weight_of(Tier::ram) + weight_of(Tier::far) + weight_of(Tier::missed);
        const double ipc =
            tables_.counters.empty() ? 0 : ratio(tables_.counters.back().instructions, tables_.counters.back().cycles);
        const Share share = share_of(beyond, total);
        diagnosis.is_memory_bound = ipc > 0 && ipc < 1 && share.low >= 0.03 ? Answer::yes
                                    : ipc >= 2 || share.high < 0.002        ? Answer::no
                                                                            : Answer::unknown;
        diagnosis.evidence = fmt::format("{} came from beyond L2, {}.", share_text(beyond),
                                         ipc > 0 ? fmt::format("and the whole run has {:.2f} instructions a cycle", ipc)
                                                 : "but there is no count of cycles to weigh them by");
    }

    void add_sharing() {
        std::map<std::pair<bool, Id>, std::vector<const SharedLine*>> alike;
        for (const SharedLine& line : sharing_.lines) {
            alike[{line.is_true, line.uses.front().object}].push_back(&line);
        }
        for (const auto& [key, lines] : alike) {
            Tally tally;
            std::uint64_t handovers = 0;
            std::set<Id> threads;
            for (const SharedLine* line : lines) {
                tally += line->tally;
                handovers += line->handovers;
                std::ranges::transform(line->uses, std::inserter(threads, threads.end()), &LineUse::thread);
            }
            if (handovers < samples_for_a_finding / 2 || !is_notable(tally) || threads.size() < 2) {
                continue;
            }
            const bool is_true = key.first;
            found_.push_back(
                {tally.weight,
                 {is_true ? "true-sharing" : "false-sharing",
                  fmt::format(
                      "{} sharing: {} threads use {} bytes of {} in {}, and write there. That is at {}, for {}.",
                      is_true ? "True" : "False", threads.size(), is_true ? "the same" : "different",
                      lines.size() == 1 ? "one cache line" : fmt::format("{} cache lines", lines.size()),
                      data_text(key.second), place_of(tables_, lines.front()->uses.front().site).describe(),
                      share_text(tally.weight)),
                  is_true ? "Give each thread a copy of its own, and combine them seldom."
                          : "Pad or align each thread's part to 64 bytes."}});
        }
    }

    void add_access(const Group& pair) {
        const AccessTraits traits(profile_, breakdown_, pair);
        const DataObject& object = profile_.objects()[pair.object];
        const AccessKind kind = tables_.sites[pair.site].kind;
        Finding finding{"hot-access", fmt::format("{} {} {} in {}.", place_of(tables_, pair.site).describe(),
                                                  kind == AccessKind::store  ? "writes"
                                                  : kind == AccessKind::load ? "reads"
                                                                             : "touches",
                                                  data_text(pair.object), share_text(pair.tally.weight))};
        if (source_ == Source::faults) {
            finding.text += object.size != 0 ? fmt::format(" Its size is {}.", format_size(object.size)) : "";
            finding.remedy = "Reusing memory, or huge pages, spare such faults.";
        } else if (!traits.is_beyond_l2.value_or(false) || traits.is_stream()) {
            return;
        } else {
            explain(finding, traits, pair);
        }
        if (reported_.emplace(finding.kind, pair.object).second) {
            found_.emplace_back(pair.tally.weight, std::move(finding));
        }
    }

    void explain(Finding& finding, const AccessTraits& traits, const Group& pair) const {
        constexpr std::uint64_t shortest_row = 256;
        constexpr std::uint64_t beyond_tlb = 16 * mib;
        const DataObject& object = profile_.objects()[pair.object];
        const Id own_type = object.type != 0 ? object.type : tables_.site_types[pair.site].type;
        const bool steps_over_structs = tables_.types[own_type].size == traits.stride;
        const auto just_missed = std::ranges::find_if(tables_.caches, [&](const Cache& cache) {
            return cache.level >= 2 && traits.footprint > cache.size &&
                   traits.footprint <= cache.size + cache.size * 3 / 4;
        });
        finding.text += traits.evidence;
        if (traits.stride >= shortest_row && !steps_over_structs) {
            finding.kind = "column-walk";
            finding.text += fmt::format(
                " It steps {} bytes at a time, as in a walk down a column, so each access needs another line.",
                format_count(traits.stride));
            finding.remedy = "Swap the loops so that the inner one runs along memory, or work in tiles.";
        } else if (traits.is_sparse()) {
            finding.kind = "sparse-lines";
            finding.text +=
                fmt::format(" Its loop steps {} bytes at a time and uses only {} of them, so most of each line is "
                            "fetched for nothing.",
                            traits.stride, traits.used_bytes != 0 ? std::to_string(traits.used_bytes) : "a few");
            finding.remedy = "Keep the hot members in an array of their own; the fields view shows which they are.";
        } else if (just_missed != tables_.caches.end()) {
            finding.kind = "working-set";
            finding.remedy =
                fmt::format("That is just above L{}: smaller elements, or working in blocks, could make it fit.",
                            just_missed->level);
        } else {
            finding.remedy =
                pair.tally.inferred > pair.tally.samples / 2 && pair.tally.with_address > pair.tally.samples / 2
                    ? "It follows links, one miss after another: lay the nodes out in the order of their use, or use "
                      "an array."
                    : "Shrink the data, bring accesses to one place closer in time, or prefetch.";
            if (traits.footprint >= beyond_tlb && object.huge_page_share && *object.huge_page_share < 0.2) {
                finding.remedy +=
                    fmt::format(" Huge pages cover {:.0f}% of it; madvise(MADV_HUGEPAGE) may spare TLB misses.",
                                100 * *object.huge_page_share);
            }
        }
    }

    void add_slowest() {
        constexpr double slower_than_l2 = 30;
        const auto slowest = std::ranges::max_element(
            pairs_, {}, [](const Group& group) { return group.object != 0 ? group.tally.cycles : 0; });
        if (slowest == pairs_.end() || slowest->object == 0 || slowest->tally.samples < samples_for_a_finding ||
            ratio(slowest->tally.cycles, slowest->tally.timed_weight) < slower_than_l2) {
            return;
        }
        const Tally& tally = slowest->tally;
        found_.push_back({tally.weight,
                          {"slow-access",
                           fmt::format("{} waits longest, for {}: {:.0f}% of all sampled latency, at a mean of {:.0f} "
                                       "cycles over {} samples.",
                                       place_of(tables_, slowest->site).describe(), data_text(slowest->object),
                                       100 * ratio(tally.cycles, breakdown_.total().cycles),
                                       ratio(tally.cycles, tally.timed_weight), format_count(tally.samples)),
                           "The levels view shows where it is served from."}});
    }

    const Profile& profile_;
    const Tables& tables_;
    const Breakdown& breakdown_;
    const Sharing& sharing_;
    Source source_;
    std::vector<Group> pairs_;
    std::vector<std::pair<double, Finding>> found_;
    std::set<std::pair<std::string, Id>> reported_;
};

} // namespace

Diagnosis diagnose(const Profile& profile, const Breakdown& breakdown, const Sharing& sharing) {
    return Doctor(profile, breakdown, sharing).examine();
}

} // namespace memsample
