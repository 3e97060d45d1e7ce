#include "advice/diagnosis.hpp"

#include "advice/finders.hpp"
#include "advice/page_faults.hpp"
#include "advice/verdict.hpp"

#include <algorithm>

namespace memsample {
namespace {

using Leads = std::vector<Lead>;

Leads heaviest_first(Leads leads) {
    std::ranges::stable_sort(leads, std::greater(), &Lead::weight);
    return leads;
}

/// The timer's, with their speed-ups, and the hardware's for other objects.
Leads contention_leads(const Evidence& evidence, const LoopDiagnosis& loops) {
    Leads leads = find_contention(evidence.profile(), loops.measure());
    for (Lead& lead : leads) {
        const Id number = loops_of(evidence.profile()).loop_of(lead.site);
        const auto loop = std::ranges::find(loops.loops(), number, &StudiedLoop::number);
        TimeByCase saved;
        for (const Case& one : loops.cases()) {
            saved.push_back(loop != loops.loops().end() ? time_contending(*loop, lead.weight, one) : 0);
        }
        const auto threads = std::min<std::size_t>(std::get<finding::Contention>(lead.finding.what).threads,
                                                   std::max(evidence.profile().tables().run.cpus, 1U));
        // A trace doesn't tell how often the line would change hands without the tracer.
        if (loops.measure().streams().traits.is_timed) {
            lead.finding.speedup = loops.speedup_from(saved, static_cast<double>(threads));
        }
    }
    for (const CodeMeasure* const other : {&evidence.main(), evidence.time()}) {
        for (const Lead& lead :
             other != nullptr && other != &loops.measure() ? find_contention(evidence.profile(), *other) : Leads()) {
            if (std::ranges::count(leads, lead.object, &Lead::object) == 0) {
                leads.push_back(lead);
            }
        }
    }
    return leads;
}

/// The remedy for first touches is huge pages, which a finding about the TLBs may have given already.
bool repeats_huge_pages(const Lead& faults, const Leads& leads) {
    return !std::get<finding::PageFaults>(faults.finding.what).touches_again &&
           std::ranges::any_of(leads, [](const Lead& lead) {
               const auto* const loop = std::get_if<finding::SlowLoop>(&lead.finding.what);
               return loop != nullptr && std::holds_alternative<cause::TlbMisses>(loop->cause);
           });
}

/// At accesses to more than L2 holds that have no stride, and at those of which nothing is known.
double guessed_time(const LoopDiagnosis& loops) {
    double time = 0;
    for (const StudiedLoop& loop : loops.loops()) {
        for (const DataUse& use : loop.uses) {
            time += use.is_unclear || (use.stride == 0 && use.traffic.rates.l2 > 0) ? use.tally.weight : 0;
        }
    }
    return time;
}

/// Puts the findings of several measures in one order, without saying anything twice.
class LeadMerger {
public:
    LeadMerger(const Evidence& evidence, Leads leads)
        : timer_(evidence.well_sampled_time()), leads_(std::move(leads)) {}

    /// A finding that names the cause of the longest wait says more.
    void add_wait(const std::optional<Lead>& lead) {
        if (lead && !takes_no_time(*lead) && std::ranges::count(leads_, lead->object, &Lead::object) == 0) {
            const auto lighter =
                std::ranges::find_if(leads_, [&](const Lead& known) { return known.weight < lead->weight; });
            insert(*lead, static_cast<std::size_t>(lighter - leads_.begin()));
        }
    }

    void add_stores(const Leads& leads) {
        const std::size_t earlier = leads_.size();
        for (const Lead& lead : leads) {
            const bool is_explained = std::ranges::any_of(leads_, [&](const Lead& known) {
                return (known.is_sharing || known.finding.speedup) && known.object == lead.object;
            });
            if (is_explained || takes_no_time(lead)) {
                continue;
            }
            insert(lead, leads_.size() == earlier ? place_for_first_stores() : leads_.size());
        }
    }

    /// Those with a speed-up come first, by its size.
    std::vector<Finding> findings() const {
        std::vector<Finding> findings;
        std::ranges::transform(leads_, std::back_inserter(findings), &Lead::finding);
        std::ranges::stable_sort(findings, std::greater(),
                                 [](const Finding& one) { return one.speedup.value_or(Estimate{}).value; });
        return findings;
    }

private:
    /// A program that hardly waits still has a longest wait. The whole function counts, as the timer may charge a
    /// neighbouring line.
    bool takes_no_time(const Lead& lead) const {
        constexpr double least_time = 0.05;
        return timer_ != nullptr && timer_->share_of(timer_->in_function_of(lead.site)).high < least_time;
    }

    /// With no time to go by, stores that miss come before loads that don't, and still get a place on the first screen.
    std::size_t place_for_first_stores() const {
        constexpr std::size_t third = 2;
        const auto near = std::ranges::find_if(leads_, &Lead::is_near);
        return std::min(third, static_cast<std::size_t>(near - leads_.begin()));
    }

    /// Before the first lead that has less time, or where there is no timer at `otherwise`.
    void insert(const Lead& lead, std::size_t otherwise) {
        const auto time_of = [this](const Lead& some) { return timer_->at_line_of(some.site).weight; };
        const auto place =
            timer_ == nullptr
                ? leads_.begin() + static_cast<std::ptrdiff_t>(otherwise)
                : std::ranges::find_if(leads_, [&](const Lead& known) { return time_of(known) < time_of(lead); });
        leads_.insert(place, lead);
    }

    const CodeMeasure* timer_; ///< null unless it has samples enough to order leads by
    Leads leads_;
};

} // namespace

Diagnosis diagnose(const Evidence& evidence, const Job& job) {
    const LoopDiagnosis loops(evidence, job);
    Leads leads = contention_leads(evidence, loops);
    const CodeMeasure& measure = loops.measure();
    const StreamTraits& traits = measure.streams().traits;
    if (measure.streams().weighing.kind != AccessKind::store && !traits.sees_only_pages) {
        // The hardware sees contended lines come from beyond L2, whatever the size of their object.
        std::ranges::copy_if(loops.leads(), std::back_inserter(leads), [&, contended = leads](const Lead& lead) {
            return evidence.loads() == nullptr || std::ranges::count(contended, lead.object, &Lead::object) == 0;
        });
    }
    if (const std::optional<Lead> spinning = loops.spinning()) {
        leads.push_back(*spinning);
    }
    if (const std::optional<Lead> faults = find_page_faults(evidence, loops, job);
        faults && !repeats_huge_pages(*faults, leads)) {
        leads.push_back(*faults);
    }
    LeadMerger merger(evidence, heaviest_first(std::move(leads)));
    merger.add_wait(find_longest_wait(evidence, evidence.main()));
    if (const CodeMeasure* const stores = evidence.stores()) {
        merger.add_stores(heaviest_first(find_slow_stores(evidence, *stores)));
    }
    Diagnosis diagnosis{.findings = merger.findings()};
    diagnosis.verdict = judge_memory(evidence, loops, diagnosis.findings, job);
    diagnosis.wants_bursts = traits.is_timed && measure.breakdown().miss_model() == nullptr &&
                             guessed_time(loops) > loops.working_time() / 10;
    return diagnosis;
}

std::optional<Finding> find_outlier_ranks(const Ranks& ranks) {
    std::vector<std::uint32_t> outliers;
    const RankBehaviour* farthest = nullptr;
    for (const RankBehaviour& rank : ranks.ranks) {
        if (rank.is_outlier) {
            outliers.push_back(rank.rank);
            farthest = farthest == nullptr || rank.distance > farthest->distance ? &rank : farthest;
        }
    }
    if (farthest == nullptr) {
        return std::nullopt;
    }
    return Finding{finding::OutlierRanks{outliers, farthest->rank, farthest->difference.value_or(RankDifference{}),
                                         ranks.streams.unit}};
}

} // namespace memsample
