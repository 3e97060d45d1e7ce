#include "advice/diagnosis.hpp"

#include "advice/finders.hpp"
#include "advice/verdict.hpp"

#include <algorithm>

namespace memsample {
namespace {

using Leads = std::vector<Lead>;

Leads heaviest_first(Leads leads) {
    std::ranges::stable_sort(leads, std::greater(), &Lead::weight);
    return leads;
}

Leads leads_of(const Evidence& evidence, const CodeMeasure& measure) {
    Leads leads = find_contention(measure);
    if (measure.streams().weighing.kind != AccessKind::store) {
        Leads far = find_far_accesses(evidence, measure);
        // The hardware sees contended lines come from beyond L2, whatever the size of their object.
        std::erase_if(far, [&](const Lead& lead) {
            return measure.total().has_levels() && std::ranges::count(leads, lead.object, &Lead::object) > 0;
        });
        std::ranges::move(far, std::back_inserter(leads));
    }
    // A finding that names the cause of the longest wait says more.
    if (const auto longest = find_longest_wait(evidence, measure);
        longest && std::ranges::count(leads, longest->object, &Lead::object) == 0) {
        leads.push_back(*longest);
    }
    return heaviest_first(std::move(leads));
}

/// Puts the findings of several measures in one order, without saying anything twice.
class LeadMerger {
public:
    explicit LeadMerger(const Evidence& evidence) : evidence_(evidence), timer_(evidence.well_sampled_time()) {}

    /// The main measure's leads keep their order.
    void start(Leads leads) {
        leads_ = std::move(leads);
        if (&evidence_.main() != evidence_.time()) {
            std::erase_if(leads_, [this](const Lead& lead) { return takes_no_time(lead); });
        }
    }

    void add_stores(const Leads& leads) {
        const std::size_t earlier = leads_.size();
        for (const Lead& lead : leads) {
            const bool is_contended = std::ranges::any_of(
                leads_, [&](const Lead& known) { return known.is_sharing && known.object == lead.object; });
            if (is_contended || takes_no_time(lead)) {
                continue;
            }
            insert(lead, leads_.size() == earlier ? place_for_first_stores() : leads_.size());
        }
    }

    /// The timer's own leads fill in where the hardware has too few samples, or none.
    void add_timer(const Leads& leads) {
        for (const Lead& lead : leads) {
            const bool is_known = std::ranges::any_of(leads_, [&](const Lead& known) {
                return known.object == lead.object && (known.is_sharing || !lead.is_sharing);
            });
            const bool is_load = evidence_.profile().tables().sites[lead.site].kind == AccessKind::load;
            const bool is_refuted = !lead.is_sharing && is_load && loads_stay_near(evidence_, lead.site);
            if (!is_known && !is_refuted) {
                insert(lead, leads_.size());
            }
        }
    }

    std::vector<Finding> findings() const {
        std::vector<Finding> findings;
        std::ranges::transform(leads_, std::back_inserter(findings), &Lead::finding);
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

    const Evidence& evidence_;
    const CodeMeasure* timer_; ///< null unless it has samples enough to order leads by
    Leads leads_;
};

} // namespace

std::vector<Finding> diagnose(const Evidence& evidence) {
    LeadMerger merger(evidence);
    merger.start(leads_of(evidence, evidence.main()));
    if (const CodeMeasure* const stores = evidence.stores()) {
        merger.add_stores(heaviest_first(find_slow_stores(evidence, *stores)));
    }
    if (const CodeMeasure* const timer = evidence.time(); timer != nullptr && timer != &evidence.main()) {
        merger.add_timer(leads_of(evidence, *timer));
    }
    return merger.findings();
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
    return finding::OutlierRanks{outliers, farthest->rank, farthest->difference.value_or(RankDifference{}),
                                 ranks.streams.unit};
}

} // namespace memsample
