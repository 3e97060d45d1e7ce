#include "advice/evidence.hpp"

#include "profile/code_map.hpp"

#include <cmath>

namespace memsample {
namespace {

/// `sharing_job` is empty if contended lines are not to be looked for.
Planned<CodeMeasure> plan_measure(Scan& scan, const Selection& selection, const StreamChoice& streams,
                                  const std::vector<Key>& keys, const ChosenCache& cache, const Job& job,
                                  std::optional<Job> sharing_job) {
    const Tables& tables = scan.profile().tables();
    const Planned<Breakdown> breakdown =
        Breakdown::plan(scan, selection, streams, keys, job.quiet(), MissQuestion{cache, true});
    const StridePlaces no_places(tables);
    const StridePlaces* const places = no_places.has_strides() ? &scan.add(selection, streams, no_places) : nullptr;
    // Where the samples pile up at a loop's arithmetic, only bursts have enough of its addresses.
    const StreamChoice densest = fittest_streams(scan.profile(), selection, Purpose::addresses);
    const StridePlaces* const burst_places =
        places != nullptr && densest.traits.is_censored && !streams.traits.is_censored
            ? &scan.add(selection, densest, no_places)
            : nullptr;
    const Planned<Sharing> sharing =
        sharing_job ? plan_sharing(scan, selection, streams, *sharing_job) : Planned<Sharing>();
    const Motions& motions = scan.add(selection, streams, Motions(scan.profile(), streams.traits.is_timed));
    return [&tables, &motions, breakdown, no_places, places, burst_places, sharing] {
        StridePlaces all_places = places != nullptr ? *places : no_places;
        if (burst_places != nullptr) {
            all_places.merge(*burst_places);
        }
        return CodeMeasure(tables, breakdown(), std::move(all_places), motions, sharing ? sharing() : Sharing{});
    };
}

} // namespace

CodeMeasure::CodeMeasure(const Tables& tables, Breakdown breakdown, StridePlaces places, const Motions& motions,
                         Sharing sharing)
    : tables_(tables), breakdown_(std::move(breakdown)), places_(std::move(places)), motions_(motions.all()),
      threads_(motions.threads_by_loop()), sharing_(std::move(sharing)),
      pairs_(breakdown_.groups({Key::line, Key::object}, false)) {
    for (const Group& pair : pairs_) {
        lines_[line_of(pair.site)] += pair.tally;
        functions_[function_of(pair.site)] += pair.tally;
    }
}

CodeMeasure::Place CodeMeasure::line_of(Id site) const {
    const CodePlace place = place_of(tables_, site);
    return {place.module, place.function, place.function_offset, place.file, place.line};
}

CodeMeasure::Place CodeMeasure::function_of(Id site) const {
    const CodePlace place = place_of(tables_, site);
    return {place.module, place.function, place.function_offset, "", 0};
}

const Motion& CodeMeasure::motion_of(Id site, Id object) const {
    static const Motion none;
    const auto found = motions_.find({site, object});
    return found != motions_.end() ? found->second : none;
}

double CodeMeasure::threads_in(Id loop) const {
    const auto found = threads_.find(loop);
    return found != threads_.end() ? found->second : 1;
}

Tally CodeMeasure::at_line_of(Id site) const {
    const auto found = lines_.find(line_of(site));
    return found != lines_.end() ? found->second : Tally{};
}

Tally CodeMeasure::in_function_of(Id site) const {
    const auto found = functions_.find(function_of(site));
    return found != functions_.end() ? found->second : Tally{};
}

Planned<Evidence> Evidence::plan(Scan& scan, const Selection& selection, const std::vector<Key>& keys,
                                 const ChosenCache& cache, const Job& job) {
    const Profile& profile = scan.profile();
    const StreamChoice streams = fittest_streams(profile, selection);
    const std::optional<StreamChoice> timer = timer_beside(profile, selection, streams);
    const std::optional<StreamChoice> stores = stores_beside(profile, selection, streams);
    // A long trace would take too long to search for sharing unasked.
    constexpr std::uint64_t most_searched = 32 << 20;
    const bool is_searchable =
        !streams.traits.is_trace || (streams.traits.is_complete && stored_samples(profile, streams) <= most_searched);
    const bool may_share = profile.tables().threads.size() > 2 && is_searchable && !streams.traits.sees_only_pages;
    const auto plan_of = [&](const Selection& rows, const StreamChoice& from, bool looks_for_sharing,
                             const Job& own_job) {
        return plan_measure(scan, rows, from, keys, cache, job,
                            looks_for_sharing ? std::optional(own_job) : std::nullopt);
    };

    const double for_main = timer ? 0.5 : 1;
    const Planned<CodeMeasure> of_main = plan_of(selection, streams, may_share, job.part(0, for_main));
    Planned<CodeMeasure> of_timer;
    Planned<CodeMeasure> of_stores;
    if (timer) {
        of_timer = plan_of(with_kind(selection, std::nullopt), *timer, may_share, job.part(for_main, 1));
    }
    if (stores) {
        of_stores = plan_of(with_kind(selection, AccessKind::store), *stores, false, job);
    }
    return [&profile, selection, of_main, of_timer, of_stores] {
        Evidence evidence(profile, selection, of_main());
        if (of_timer) {
            evidence.timer_beside_.emplace(of_timer());
        }
        if (of_stores) {
            evidence.stores_beside_.emplace(of_stores());
        }
        return evidence;
    };
}

const CodeMeasure* Evidence::time() const {
    if (timer_beside_) {
        return &*timer_beside_;
    }
    return main_.streams().traits.is_timed ? &main_ : nullptr;
}

const CodeMeasure* Evidence::well_sampled_time() const {
    const CodeMeasure* const timer = time();
    return timer != nullptr && timer->total().samples >= samples_for_a_verdict ? timer : nullptr;
}

const CodeMeasure* Evidence::loads() const {
    // An event that the user named may give levels without being weighed by kind.
    const Weighing& weighing = main_.streams().weighing;
    const bool has_loads = weighing.is_by_kind() ? weighing.kind == AccessKind::load
                                                 : main_.total().has_levels() && main_.total().loads > 0;
    return has_loads ? &main_ : nullptr;
}

const CodeMeasure* Evidence::stores() const {
    if (stores_beside_) {
        return &*stores_beside_;
    }
    return main_.streams().weighing.kind == AccessKind::store ? &main_ : nullptr;
}

} // namespace memsample
