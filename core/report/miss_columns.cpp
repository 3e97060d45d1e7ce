#include "report/miss_columns.hpp"

#include "report/common_columns.hpp"

#include <algorithm>

namespace memsample {
namespace {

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
    constexpr std::uint32_t levels_with_columns = 3;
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

void put_pattern(Table& table, const Tables& tables, const Group& group) {
    const Pattern& pattern = tables.patterns[group.missing_site];
    const auto stride = stride_of(pattern);
    table.put("pattern", "pattern", Style::text, known(pattern_text(pattern)));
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
    if (model == nullptr) {
        return;
    }
    if (!has_caches) {
        report.notes.emplace_back("The machine's caches are not known; name a size with --cache to see misses.");
        return;
    }
    const Cache& last = model->caches().back();
    report.notes.push_back(fmt::format(
        "Misses are predicted, as a share of each row's accesses. Each thread is given {} to itself, fully "
        "associative and with no prefetching.{}",
        last.level == 0 ? "a cache of " + format_size(last.size) : "the caches (" + caches_text(model->caches()) + ")",
        basis_of_misses(model->streams().traits)));
    if (std::string note = selective_trace_note(profile); !note.empty()) {
        report.notes.push_back(std::move(note));
    }
}

} // namespace memsample
