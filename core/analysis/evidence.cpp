#include "analysis/evidence.hpp"

#include "analysis/code_map.hpp"

#include <cmath>

namespace memsample {

std::string range_text(Share share) {
    // The ends are rounded outwards, so that the range never claims more than is known.
    constexpr double rounding_error = 1e-9;
    return fmt::format("{:.0f}% ({:.0f}-{:.0f}%)", 100 * share.value, std::floor(100 * share.low + rounding_error),
                       std::ceil(std::max(100 * share.high - rounding_error, 0.0)));
}

CodeMeasure::CodeMeasure(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                         const std::vector<Key>& keys, std::uint64_t cache_bytes, const Job& job)
    : tables_(profile.tables()), breakdown_(profile, selection, streams, keys, job, cache_bytes),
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

std::vector<const Group*> CodeMeasure::cells_of(const Group& pair) const {
    const Place line = line_of(pair.site);
    std::vector<const Group*> cells;
    for (const Group& cell : breakdown_.cells()) {
        if (cell.object == pair.object && line_of(cell.site) == line) {
            cells.push_back(&cell);
        }
    }
    return cells;
}

Tally CodeMeasure::at_line_of(Id site) const {
    const auto found = lines_.find(line_of(site));
    return found != lines_.end() ? found->second : Tally{};
}

Tally CodeMeasure::in_function_of(Id site) const {
    const auto found = functions_.find(function_of(site));
    return found != functions_.end() ? found->second : Tally{};
}

std::string CodeMeasure::share_text(Share share) const {
    return fmt::format("{} of {}", streams().is_complete() ? format_percent(share.value) : range_text(share),
                       streams().measure());
}

Evidence::Evidence(const Profile& profile, const Selection& selection, const std::vector<Key>& keys,
                   std::uint64_t cache_bytes, const Job& job)
    : profile_(profile), selection_(selection), job_{job.stop},
      main_(profile, selection, fittest_streams(profile, selection), keys, cache_bytes, job) {
    const StreamChoice& streams = main_.streams();
    // A trace is too long to search for sharing unasked.
    const bool may_share =
        profile.tables().threads.size() > 2 && streams.source != Source::trace && streams.source != Source::faults;
    if (may_share) {
        sharing_ = find_sharing(profile, selection, streams, job);
    }
    if (const auto timer = timer_beside(profile, selection, streams)) {
        const Selection of_any_kind = with_kind(selection, std::nullopt);
        timer_beside_.emplace(profile, of_any_kind, *timer, keys, cache_bytes, job);
        timer_sharing_ = may_share ? find_sharing(profile, of_any_kind, *timer, job) : Sharing{};
    }
    if (const auto stores = stores_beside(profile, selection, streams)) {
        stores_beside_.emplace(profile, with_kind(selection, AccessKind::store), *stores, keys, cache_bytes, job);
    }
}

const CodeMeasure* Evidence::time() const {
    if (timer_beside_) {
        return &*timer_beside_;
    }
    return main_.streams().source == Source::timer ? &main_ : nullptr;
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
