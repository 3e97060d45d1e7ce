#pragma once

// All that a diagnosis reads. A session may have three measures of one selection: the wait of its loads, its stores,
// and its time.

#include "advice/measured_share.hpp"
#include "analysis/breakdown.hpp"
#include "analysis/layout/sharing.hpp"
#include "analysis/motions.hpp"
#include "analysis/stride_places.hpp"

namespace memsample {

/// A measure with fewer samples gives no verdict.
inline constexpr std::uint64_t samples_for_a_verdict = 100;

/// One measure of the selection, by source line and object.
class CodeMeasure {
public:
    /// The breakdown must have been made with the object key.
    CodeMeasure(const Tables& tables, Breakdown breakdown, StridePlaces places, const Motions& motions,
                Sharing sharing);

    const Breakdown& breakdown() const { return breakdown_; }
    const StreamChoice& streams() const { return breakdown_.streams(); }
    const Tally& total() const { return breakdown_.total(); }
    /// A group for each line and object, heaviest first.
    const std::vector<Group>& pairs() const { return pairs_; }
    /// All the samples at a site's line, or in its function. The site may be from another measure.
    Tally at_line_of(Id site) const;
    Tally in_function_of(Id site) const;

    Share share_of(const Tally& part) const { return streams().share_of(part, total()); }
    MeasuredShare measured_share_of(const Tally& part) const { return {share_of(part), streams()}; }

    const StridePlaces& stride_places() const { return places_; }
    const Motion& motion_of(Id site, Id object) const;
    /// How many threads have an even share in a loop.
    double threads_in(Id loop) const;
    /// It is empty for stores and for a long trace, and where there is only one thread.
    const Sharing& sharing() const { return sharing_; }

private:
    /// The module, the function, its offset, the file and the line.
    using Place = std::tuple<std::string_view, std::string_view, std::uint64_t, std::string_view, std::uint32_t>;

    Place line_of(Id site) const;
    Place function_of(Id site) const;

    const Tables& tables_;
    Breakdown breakdown_;
    StridePlaces places_;
    std::map<std::pair<Id, Id>, Motion> motions_;
    std::map<Id, double> threads_;
    Sharing sharing_;
    std::vector<Group> pairs_;
    std::map<Place, Tally> lines_;
    std::map<Place, Tally> functions_;
};

class Evidence {
public:
    /// `keys` and `cache` are for the breakdowns. The job is for the further scan that contended lines need.
    static Planned<Evidence> plan(Scan& scan, const Selection& selection, const std::vector<Key>& keys,
                                  const ChosenCache& cache, const Job& job);

    const Profile& profile() const { return profile_; }
    const Selection& selection() const { return selection_; }

    /// From the fittest streams. It is also one of the next three, unless it is of faults, a trace or another event.
    const CodeMeasure& main() const { return main_; }
    // Each is null if the session can't tell.
    const CodeMeasure* time() const;
    const CodeMeasure* loads() const;
    const CodeMeasure* stores() const;
    /// The time, or null if it has too few samples to judge or to order by.
    const CodeMeasure* well_sampled_time() const;

private:
    Evidence(const Profile& profile, Selection selection, CodeMeasure main)
        : profile_(profile), selection_(std::move(selection)), main_(std::move(main)) {}

    const Profile& profile_;
    Selection selection_;
    CodeMeasure main_;
    std::optional<CodeMeasure> timer_beside_;
    std::optional<CodeMeasure> stores_beside_;
};

} // namespace memsample
