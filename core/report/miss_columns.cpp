#include "report/miss_columns.hpp"

#include "analysis/reuse/strides.hpp"
#include "report/common_columns.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint32_t levels_with_columns = 3;

/// The first four add up to the cache's misses. `model` is null if nothing is known.
void put_causes_in(Table& table, const std::string& prefix, const MissModel* model, const MissTally& tally,
                   std::size_t cache) {
    const bool has_sets = model != nullptr && model->has_sets();
    const bool is_of_machine = model != nullptr && model->is_of_whole_machine();
    // Bursts can't tell a first touch from a distant reuse, and never see two threads at once.
    const bool is_complete = model != nullptr && model->streams().traits.is_complete;
    const std::size_t place = model != nullptr ? cache : 0;
    const double cold = is_complete ? std::min(tally.first_touches, tally.misses(place)) : 0;
    const double others = cold + tally.conflicts.at(place) + tally.invalidated.at(place);
    table.put(prefix + "cold_misses", "", Style::count, known_if(is_complete, cold));
    table.put(prefix + "capacity_misses", "", Style::count,
              known_if(model != nullptr, std::max(tally.misses(place) - others, 0.0)));
    table.put(prefix + "conflict_misses", "", Style::count, known_if(has_sets, tally.conflicts.at(place)));
    table.put(prefix + "sharing_misses", "", Style::count,
              known_if(is_of_machine && is_complete, tally.invalidated.at(place)));
    table.put(prefix + "unhidden_misses", "", Style::count, known_if(is_of_machine, tally.unhidden.at(place)));
}

std::string modelled_caches_text(const MissModel& model) {
    const Cache& last = model.caches().back();
    if (last.level == 0) {
        return fmt::format("Each thread is given a cache of {} to itself.",
                           ChosenCache{last.size, last.ways}.describe());
    }
    if (!model.has_sets()) {
        return fmt::format(
            "The session lacks the ways of the caches ({}), so each thread is given fully associative ones.",
            caches_text(model.caches()));
    }
    return fmt::format("They follow the sets of the caches ({}), and include those that a prefetcher hides.",
                       caches_text(model.caches()));
}

/// A sentence with a space before it; empty where misses follow from true addresses alone.
const char* basis_of_misses(const StreamTraits& traits) {
    if (traits.is_censored) {
        return " They are estimated from bursts; JSON and CSV give their ranges.";
    }
    if (traits.is_windowed) {
        return " They are estimated from windows; JSON and CSV give their ranges.";
    }
    return traits.makes_up_addresses ? " They are estimated, from addresses that are partly made up." : "";
}

} // namespace

void put_misses(Table& table, const Breakdown& breakdown, const Group& group) {
    const MissModel* const model = breakdown.miss_model();
    const MissTally& tally = group.misses;
    const std::vector<Cache> caches = model != nullptr ? model->caches() : std::vector<Cache>();
    const bool is_known = tally.samples > 0 && !caches.empty();
    const bool is_chosen = !caches.empty() && caches.back().level == 0;
    const std::size_t last = caches.size() - 1;
    const Share share = is_known ? model->miss_ratio(tally, last) : Share{};
    // Nothing tells how far off one row of made-up addresses is.
    const bool has_range = model != nullptr && !model->streams().traits.makes_up_addresses;
    table.put("accesses", "", Style::count, known_if(tally.samples > 0, tally.accesses));
    table.put("miss_samples", "", Style::count, known_if(model != nullptr, tally.samples));
    table.put("misses", is_chosen ? "misses" : "", Style::count, is_known ? Cell(tally.misses(last)) : Cell());
    table.put("share_of_misses", "", Style::share,
              is_known ? Cell(ratio(tally.misses(last), breakdown.total_misses().misses(last))) : Cell());
    table.put("miss_ratio", is_chosen ? "miss ratio" : "", Style::share, known_if(is_known, share.value));
    table.put("miss_ratio_low", is_chosen && !model->streams().traits.is_complete ? "95% range" : "", Style::bounds,
              known_if(is_known && has_range, share.low));
    table.put("miss_ratio_high", "", Style::share, known_if(is_known && has_range, share.high));
    for (std::uint32_t level = 1; level <= levels_with_columns; ++level) {
        const auto cache = static_cast<std::size_t>(std::ranges::find(caches, level, &Cache::level) - caches.begin());
        const bool has_level = is_known && cache < caches.size();
        const Share own = has_level ? model->miss_ratio(tally, cache) : Share{};
        table.put(fmt::format("l{}_misses", level), "", Style::count, has_level ? Cell(tally.misses(cache)) : Cell());
        table.put(fmt::format("l{}_miss_ratio", level), fmt::format("L{} miss", level), Style::share,
                  known_if(has_level, own.value), level == 1 ? ColumnRole::detail : ColumnRole::other);
        table.put(fmt::format("l{}_miss_ratio_low", level), "", Style::share,
                  known_if(has_level && has_range, own.low));
        table.put(fmt::format("l{}_miss_ratio_high", level), "", Style::share,
                  known_if(has_level && has_range, own.high));
    }
}

void put_miss_causes(Table& table, const Breakdown& breakdown, const Group& group, bool are_shown) {
    const MissModel* const model = breakdown.miss_model();
    const MissTally& tally = group.misses;
    const std::span<const Cache> caches =
        model != nullptr && tally.samples > 0 ? model->caches() : std::span<const Cache>();
    const MissModel* const known_model = caches.empty() ? nullptr : model;
    put_causes_in(table, "", known_model, tally, caches.size() - 1);
    for (std::uint32_t level = 1; level <= levels_with_columns; ++level) {
        const auto cache = static_cast<std::size_t>(std::ranges::find(caches, level, &Cache::level) - caches.begin());
        put_causes_in(table, fmt::format("l{}_", level), cache < caches.size() ? model : nullptr, tally, cache);
    }
    const bool is_known = known_model != nullptr && model->is_of_whole_machine();
    const auto show = [&](const char* heading, double amount) {
        table.put("", are_shown ? heading : "", Style::share, known_if(is_known, ratio(amount, tally.accesses)));
    };
    table.put("tlb_misses", "", Style::count, known_if(is_known, tally.page_walks));
    table.put("first_tlb_misses", "", Style::count, known_if(is_known, tally.first_tlb_misses));
    table.put("split_accesses", "", Style::count, known_if(is_known, tally.splits));
    show("conflict", std::max(tally.conflicts[0], tally.conflicts[1]));
    show("TLB miss", tally.page_walks);
    show("split", tally.splits);
    table.put("line_use", are_shown ? "line use" : "", Style::share,
              known_if(is_known && tally.misses(0) > 0,
                       std::min(ratio(tally.used_bytes, line_bytes * tally.misses(0)), 1.0)));

    // A trace's times are the tracer's.
    const double seconds = to_seconds(1) * (breakdown.streams().traits.is_timed ? group.tally.weight : group.time.sum);
    const bool has_rate =
        known_model != nullptr && caches.front().level == 1 && !model->streams().traits.is_trace && seconds > 0;
    table.put("bytes_per_s", are_shown ? "fetches" : "", Style::rate,
              known_if(has_rate, ratio(line_bytes * tally.misses(0), seconds)));
    table.put("far_bytes_per_s", "", Style::rate,
              known_if(has_rate && caches.size() > 1, ratio(line_bytes * tally.misses(1), seconds)));
}

void put_pattern(Table& table, const Tables& tables, const Group& group) {
    const Pattern& pattern = tables.patterns[group.missing_site];
    std::optional<std::int64_t> stride = stride_of(pattern);
    std::string text = pattern_text(pattern);
    // With no bursts, the code still shows some patterns.
    if (const Usage& usage = tables.usages[group.site]; text.empty() && usage.stride != 0) {
        stride = usage.stride;
        text = fmt::format("stride {}", usage.stride);
    } else if (text.empty() && (usage.follows_links || usage.crosses_rows)) {
        text = "irregular";
    }
    table.put("pattern", "pattern", Style::text, known(text), ColumnRole::pattern);
    table.put("stride_bytes", "", Style::number, known_if(stride.has_value(), stride.value_or(0)));
}

std::string selective_trace_note(const Profile& profile) {
    for (const Stream& stream : profile.tables().streams) {
        if (!stream.filter.empty()) {
            return fmt::format(
                "Only a part was traced ({}). Distances leave out all other accesses, so they are too short.",
                stream.filter);
        }
    }
    return "";
}

void describe_misses(Report& report, const Profile& profile, const Breakdown& breakdown) {
    const MissModel* const model = breakdown.miss_model();
    const bool has_caches = model != nullptr && !model->caches().empty();
    report.facts.put("cache_bytes", "", Style::bytes, has_caches ? Cell(model->caches().back().size) : Cell());
    report.facts.put("cache_ways", "", Style::number,
                     known(has_caches && model->has_sets() ? model->caches().back().ways : 0));
    if (model == nullptr) {
        return;
    }
    if (!has_caches) {
        report.notes.emplace_back("The machine's caches are not known; name a size with --cache to see misses.");
        return;
    }
    report.notes.push_back(fmt::format(
        "Misses are predicted, as a share of each row's accesses. {}{}", modelled_caches_text(*model),
        model->may_draw() ? " Of a long trace, a fair part is modelled." : basis_of_misses(model->streams().traits)));
    if (std::string note = selective_trace_note(profile); !note.empty()) {
        report.notes.push_back(std::move(note));
    }
}

} // namespace memsample
