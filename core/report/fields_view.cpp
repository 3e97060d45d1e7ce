#include "report/fields_view.hpp"

#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

namespace memsample {
namespace {

const std::string& name_of_type(const Tables& tables, Id type) {
    return tables.texts[tables.types[type].name];
}

/// The name of an iterator or a closure can fill several lines, so people get only its start.
void put_type(Table& table, const Tables& tables, Id type) {
    constexpr std::size_t widest = 64;
    const std::string name(name_of_type(tables, type));
    table.put("type", "", Style::text, name);
    table.put("", "type", Style::text, name.size() > widest ? name.substr(0, widest - 3) + "..." : name);
}

void put_field(Table& table, const Profile& profile, const FieldBreakdown& breakdown, const FieldTally& field) {
    const Tables& tables = profile.tables();
    std::string path;
    const FieldPlace place = field_at(tables, field.type, field.offset, &path);
    const CodePlace code = place_of(tables, field.top_site);
    put_share(table, field.tally, breakdown.total, breakdown.streams);
    put_outcomes(table, field.tally, breakdown.total);
    put_type(table, tables, field.type);
    table.put("field", "field", Style::text,
              known(place.member == nullptr && !tables.members[field.type].empty() ? "(padding)" : path));
    table.put("offset", "offset", Style::number, field.offset);
    table.put("bytes", "size", Style::number, place.size);
    table.put("type_bytes", "of", Style::number, tables.types[field.type].size);
    table.put("declared_in", "", Style::text,
              known(place.member != nullptr ? name_of_type(tables, place.member->owner) : ""));
    table.put("loads", "", Style::count, field.tally.loads);
    table.put("stores", count_heading("stores", breakdown.streams), Style::count, field.tally.stores);
    put_object_name(table, "top_object", "top object", profile.objects()[field.top_object]);
    table.subject().set_code(code);
    table.put("function", "", Style::symbol, known(code.function));
    table.put("file", "top access", Style::place, known(code.file));
    table.put("line", "", Style::number, known(code.line));
}

NamedTable layout_table(const Tables& tables, const std::vector<TypeHeat>& types) {
    constexpr std::size_t types_in_text = 3;
    constexpr std::size_t most_rows_in_text = 60;
    using Part = std::pair<Id, TypeHeat::Part>;
    std::vector<Part> parts;
    std::size_t rows_in_text = 0;
    for (std::size_t index = 0; index < types.size(); ++index) {
        for (const TypeHeat::Part& part : types[index].parts) {
            parts.emplace_back(types[index].type, part);
        }
        rows_in_text = index < types_in_text ? parts.size() : rows_in_text;
    }
    return {"layout", "Layout, if an instance starts a cache line",
            Table::of(parts,
                      [&](Table& table, const Part& entry) {
                          const auto& [field, state, samples] = entry.second;
                          const std::uint64_t first = field.offset / line_bytes;
                          const std::uint64_t last =
                              (field.offset + std::max<std::uint64_t>(field.size, 1) - 1) / line_bytes;
                          put_type(table, tables, entry.first);
                          table.put("cache_line", "", Style::number, first);
                          table.put("", "line", Style::text,
                                    first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
                          table.put("offset", "offset", Style::number, field.offset);
                          table.put("bytes", "size", Style::number, field.size);
                          table.put("field", "field", Style::text, known(field.path));
                          table.put("state", "state", Style::text, name_of(state));
                          table.put("samples", "samples", Style::count,
                                    known_if(state != TypeHeat::State::padding, samples));
                      }),
            std::min(rows_in_text, most_rows_in_text)};
}

} // namespace

Report fields_report(const Profile& profile, const Selection& selection, const FieldBreakdown& breakdown) {
    const Tables& tables = profile.tables();
    const std::vector<TypeHeat> types = heat_of_types(tables, breakdown);
    Report report{.title = "Fields"};
    report.table = Table::of(
        breakdown.fields, [&](Table& table, const FieldTally& field) { put_field(table, profile, breakdown, field); });
    report.more.push_back({"types", "Types",
                           Table::of(types,
                                     [&](Table& table, const TypeHeat& heat) {
                                         put_share(table, heat.tally, breakdown.total, breakdown.streams);
                                         put_type(table, tables, heat.type);
                                         table.put("bytes", "size", Style::number, tables.types[heat.type].size);
                                         table.put("hot_bytes", "hot", Style::number, heat.bytes[0]);
                                         table.put("cold_bytes", "cold", Style::number, heat.bytes[1]);
                                         table.put("padding_bytes", "padding", Style::number, heat.bytes[2]);
                                     }),
                           10});
    report.more.push_back(layout_table(tables, types));
    describe_streams(report, profile, breakdown.streams);
    const double untyped = ratio(breakdown.untyped.weight, breakdown.total.weight);
    report.facts.put("untyped_samples", "", Style::count, breakdown.untyped.samples);
    report.facts.put("untyped_share", "not typed", Style::share, known_if(breakdown.total.samples > 0, untyped));
    if (breakdown.total.samples == 0) {
        report.notes = {profile.session().sample_count() == 0 ? no_samples_note(profile, selection)
                                                              : "No selected sample is at an access to memory."};
        return report;
    }
    report.notes.push_back(fmt::format(
        "Shares are of the {} samples at an access. {} of that has no type{}", format_count(breakdown.total.samples),
        format_percent(untyped),
        untyped > 0.1
            ? ": types need debug info (-g) while recording, and a variable that the address can be traced to."
            : "."));
    if (breakdown.streams.traits.is_timed && !types.empty()) {
        report.notes.emplace_back("The timer sees the first field that waits for a line, so a cold one may be in use "
                                  "too. `record --reuse` with --source bursts counts every access.");
    }
    return report;
}

Report fields_view(const Profile& profile, const Query& query, const Job& job) {
    return fields_report(profile, query.selection, tally_fields(profile, query.selection, job));
}

} // namespace memsample
