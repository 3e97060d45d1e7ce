#include "report/mappings_view.hpp"

#include "profile/code_map.hpp"
#include "report/common_columns.hpp"
#include "report/touched_columns.hpp"
#include "report/views.hpp"

#include <algorithm>

namespace memsample {
namespace {

template <class Item> struct OfMapping {
    Id object = 0;
    Item item;
};

template <class Item>
std::vector<OfMapping<Item>> of_all(const Mappings& mappings, std::vector<Item> MappingUse::*items) {
    std::vector<OfMapping<Item>> all;
    for (const MappingUse& use : mappings.uses) {
        for (const Item& item : use.*items) {
            all.push_back({use.object, item});
        }
    }
    return all;
}

void put_mapping(Table& table, const Profile& profile, Id object) {
    table.subject().object = object;
    table.put("id", "", Style::number, std::uint64_t{object});
    table.put("name", "mapping", Style::text, profile.objects()[object].name);
}

void put_heat(Table& table, const MappingPeriod& period) {
    const UsedSize& hot = period.hot;
    table.put("resident_bytes", "resident", Style::bytes,
              known_if(period.resident_bytes.has_value(), period.resident_bytes.value_or(0)));
    put_touched(table, period.touched ? std::optional(period.touched->touched) : std::nullopt);
    table.put("hot_bytes", "hot (est.)", Style::bytes, known(hot.bytes.value_or(0)));
    table.put("hot_bytes_low", "at least", Style::bytes, known(hot.low));
    table.put("hot_bytes_high", "at most", Style::bytes, known(hot.high));
    table.put("seen_bytes", "", Style::bytes, known(hot.seen_bytes));
    table.put("resolution_bytes", "in steps of", Style::bytes, known(hot.granule));
}

/// People need it only where the touches are not just those of the row's own time.
void put_touched_since(Table& table, const MappingPeriod& period) {
    constexpr std::uint64_t time_to_clear = 100 * millisecond;
    const std::uint64_t since = period.touched ? period.touched->time.begin : 0;
    const bool differs = std::max(since, period.time.begin) - std::min(since, period.time.begin) > time_to_clear;
    table.put("touched_since_s", "", Style::seconds, known_if(period.touched.has_value(), to_seconds(since)));
    table.put("", "touched since", Style::seconds, known_if(period.touched && differs, to_seconds(since)));
}

void describe_working_set(Report& report, const std::vector<WatchedObject>& watched) {
    const TouchedSize total = total_of(watched);
    report.facts.put("resident_bytes", "", Style::bytes, known_if(!watched.empty(), total.resident_bytes));
    report.facts.put("touched_bytes", "", Style::bytes, known_if(!watched.empty(), total.bytes));
    report.facts.put("touched_bytes_high", "", Style::bytes, known_if(!watched.empty(), total.most_bytes));
    if (!watched.empty()) {
        report.notes.push_back(working_set_text(watched) +
                               " Touched bytes are measured from the page tables, in whole pages.");
    }
}

/// In a slice that has only stores, and so no weight, it is a share of the samples.
double share_of_slice(const MappingSlice& slice, double weight) {
    return ratio(weight, std::max(slice.tally.weight, vote_of(0) * static_cast<double>(slice.tally.samples)));
}

std::string functions_text(const MappingSlice& slice) {
    std::vector<std::string> parts;
    for (const auto& [name, weight] :
         std::span(slice.functions).first(std::min<std::size_t>(slice.functions.size(), 2))) {
        parts.push_back(fmt::format("{} {:.0f}%", plain_name(name), 100 * share_of_slice(slice, weight)));
    }
    return join(parts, ", ");
}

NamedTable slice_functions_table(const std::vector<OfMapping<MappingSlice>>& slices) {
    struct Use {
        Id object = 0;
        std::uint64_t offset = 0;
        std::string function;
        double share = 0;
    };
    std::vector<Use> uses;
    for (const auto& [object, slice] : slices) {
        for (const auto& [function, weight] : slice.functions) {
            uses.push_back({object, slice.offsets.begin, function, share_of_slice(slice, weight)});
        }
    }
    return {"functions", "", Table::of(uses, [](Table& table, const Use& use) {
                table.subject().object = use.object;
                table.put("id", "", Style::number, std::uint64_t{use.object});
                table.put("offset", "", Style::bytes, use.offset);
                table.put("function", "", Style::symbol, use.function);
                table.put("share_of_slice", "", Style::share, use.share);
            })};
}

} // namespace

Report mappings_report(const Profile& profile, const Selection& selection, const Mappings& mappings) {
    std::vector<OfMapping<MappingSlice>> slices = of_all(mappings, &MappingUse::slices);
    std::ranges::stable_sort(slices, std::greater(), [](const auto& slice) { return slice.item.tally.weight; });
    Report report{.title = "Large mappings, by offset"};
    report.table = Table::of(slices, [&](Table& table, const OfMapping<MappingSlice>& row) {
        const MappingSlice& slice = row.item;
        put_share(table, slice.tally, mappings.placed, mappings.streams);
        put_mapping(table, profile, row.object);
        table.put("offset", "from", Style::bytes, slice.offsets.begin);
        table.put("offset_end", "to", Style::bytes, slice.offsets.end);
        table.put("top_function", "", Style::symbol,
                  known(slice.functions.empty() ? "" : slice.functions.front().first));
        table.put("", "accessed by", Style::text, functions_text(slice));
    });
    report.more.push_back({"mappings", "Each as a whole",
                           Table::of(mappings.uses,
                                     [&](Table& table, const MappingUse& use) {
                                         put_share(table, use.tally, mappings.placed, mappings.streams);
                                         put_mapping(table, profile, use.object);
                                         table.put("processes", "processes", Style::count,
                                                   std::uint64_t{use.processes});
                                         table.put("bytes", "size", Style::bytes, use.bytes);
                                         table.put("object_only", "object only", Style::count,
                                                   known(use.tally.samples - use.tally.with_address));
                                         put_heat(table, use.whole);
                                     }),
                           8});
    report.more.push_back({"history", "Over time",
                           Table::of(of_all(mappings, &MappingUse::periods),
                                     [&](Table& table, const OfMapping<MappingPeriod>& row) {
                                         put_mapping(table, profile, row.object);
                                         table.put("start_s", "from", Style::seconds, to_seconds(row.item.time.begin));
                                         table.put("end_s", "to", Style::seconds, to_seconds(row.item.time.end));
                                         table.put("samples", "samples", Style::count, row.item.samples);
                                         put_heat(table, row.item);
                                         put_touched_since(table, row.item);
                                     }),
                           mappings.uses.empty() ? 0 : mappings.uses.front().periods.size()});
    report.more.push_back(slice_functions_table(slices));
    describe_streams(report, profile, mappings.streams);
    describe_working_set(report, mappings.watched);
    if (mappings.uses.empty()) {
        report.notes = {profile.session().sample_count() == 0
                            ? no_samples_note(profile, selection)
                            : fmt::format("No selected sample is in a mapping of {} or more. Variables and heap blocks "
                                          "are in the objects view.",
                                          format_size(large_mapping_bytes))};
        return report;
    }
    report.notes.emplace_back(
        "Shares are of the samples with an object. Hot bytes are estimated from how often samples repeat, in the "
        "finest steps in which they do: a step counts whole, and rarely used bytes go unseen. Only a trace can give an "
        "upper bound below the size. A higher -F or a longer "
        "time resolves more. Resident bytes are those of the process that had the most.");
    if (std::ranges::any_of(mappings.uses,
                            [](const MappingUse& use) { return use.tally.with_address < use.tally.samples; })) {
        report.notes.emplace_back("Samples that show only the object are in no slice. Where an instruction has mostly "
                                  "such samples, the hot bytes are not known; --reuse measures its addresses.");
    }
    if (mappings.left_out > 0) {
        report.notes.push_back(fmt::format("{} {} mappings are left out; --object chooses one.", mappings.left_out,
                                           mappings.watched.empty() ? "lighter" : "smaller"));
    }
    return report;
}

Report mappings_view(const Profile& profile, const Query& query, const Job& job) {
    return mappings_report(profile, query.selection, survey_mappings(profile, query.selection, job));
}

} // namespace memsample
