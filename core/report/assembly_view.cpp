#include "report/assembly_view.hpp"

#include "report/common_columns.hpp"
#include "report/object_columns.hpp"

#include <ostream>

namespace memsample {
namespace {

/// The samples of one function of machine code, with all that it inlines.
struct SampledFunction {
    Id site = 0;
    double weight = 0;
    std::map<std::uint64_t, Group> by_offset;
};

/// The module and the start. Where that is not known, the outermost name stands for it, and code with neither counts as
/// one.
using FunctionKey = std::tuple<Id, std::uint64_t, Id>;

FunctionKey machine_function_of(const Tables& tables, Id id) {
    const Site& site = tables.sites[id];
    if (site.into_function != 0) {
        return {site.module, site.offset - (site.into_function - 1), 0};
    }
    const Id name = tables.frames[id].empty() ? 0 : tables.frames[id].back().function;
    return {site.module, 0, name};
}

std::map<FunctionKey, SampledFunction> sampled_functions(const Tables& tables, const Breakdown& breakdown) {
    std::map<FunctionKey, SampledFunction> functions;
    for (const Group& group : breakdown.groups({Key::instruction}, false)) {
        SampledFunction& function = functions[machine_function_of(tables, group.site)];
        function.site = function.site != 0 ? function.site : group.site;
        function.weight += group.tally.weight;
        if (const auto [entry, is_new] = function.by_offset.try_emplace(tables.sites[group.site].offset, group);
            !is_new) {
            entry->second.tally += group.tally;
            entry->second.time += group.time;
        }
    }
    return functions;
}

std::vector<SampledFunction> functions_to_list(const Tables& tables, const Breakdown& breakdown, Id site) {
    constexpr std::size_t most = 5;
    constexpr double least_listed = 0.05;
    std::map<FunctionKey, SampledFunction> all = sampled_functions(tables, breakdown);
    if (site != 0) {
        SampledFunction& own = all[machine_function_of(tables, site)];
        own.site = site;
        own.by_offset.try_emplace(tables.sites[site].offset);
        return {own};
    }
    std::vector<SampledFunction> functions;
    functions.reserve(all.size());
    for (auto& [key, function] : all) {
        functions.push_back(std::move(function));
    }
    std::ranges::stable_sort(functions, std::greater(), &SampledFunction::weight);
    while (functions.size() > most ||
           (functions.size() > 1 && functions.back().weight < least_listed * breakdown.total().weight)) {
        functions.pop_back();
    }
    return functions;
}

struct AssemblyRow {
    ListedInstruction instruction;
    Group group;
    Id function_site = 0;
};

/// A sampled offset that the listing lacks gets a row with no text.
void add_function(const Tables& tables, const SampledFunction& function, CodeListing listing,
                  std::vector<AssemblyRow>& rows) {
    std::map<std::uint64_t, AssemblyRow> by_offset;
    for (ListedInstruction& instruction : listing.instructions) {
        by_offset[instruction.offset].instruction = std::move(instruction);
    }
    for (const auto& [offset, group] : function.by_offset) {
        AssemblyRow& row = by_offset[offset];
        row.group = group;
        row.instruction.offset = offset;
        if (const std::vector<Frame>& frames = tables.frames[group.site];
            row.instruction.line == 0 && !frames.empty()) {
            row.instruction.file = tables.texts[frames.front().file];
            row.instruction.line = frames.front().line;
        }
    }
    for (auto& [offset, row] : by_offset) {
        row.function_site = function.site;
        rows.push_back(std::move(row));
    }
}

/// The function that was called, and not one that it inlines, or the line that is charged.
CodePlace machine_place_of(const Tables& tables, Id site) {
    const Site& own = tables.sites[site];
    return {.function =
                tables.frames[site].empty() ? std::string_view() : tables.texts[tables.frames[site].back().function],
            .module = tables.modules[own.module].path,
            .function_offset = own.into_function != 0 ? own.offset - (own.into_function - 1) : 0};
}

void put_instruction(Table& table, const Profile& profile, const Breakdown& breakdown, const AssemblyRow& row) {
    const ListedInstruction& instruction = row.instruction;
    const CodePlace function = machine_place_of(profile.tables(), row.function_site);
    put_share(table, row.group.tally, breakdown.total(), breakdown.streams());
    show_time_share(table, row.group.time, breakdown.total_time());
    table.subject() = {
        .function = function.label(), .file = instruction.file, .line = instruction.line, .site = row.group.site};
    table.put("offset", "", Style::address, instruction.offset);
    table.put("address", "", Style::address, known_if(!instruction.text.empty(), instruction.address));
    table.put("", "address", Style::address, instruction.text.empty() ? instruction.offset : instruction.address);
    table.put("text", "instruction", Style::text, known(instruction.text), ColumnRole::source_text);
    table.put("file", "source", Style::place, known(instruction.file), ColumnRole::source_place);
    table.put("line", "", Style::number, known(instruction.line));
    put_object_name(table, "top_object", "top object", profile.objects()[row.group.object]);
    table.put("function", "", Style::symbol, function.label());
    table.put("module", "", Style::path, known(function.module));
    put_time_and_amounts(table, row.group.tally, row.group.time, breakdown.total_time(), breakdown.streams());
}

/// The rows within a few of one that has a good part of the samples.
Table around_samples(const Table& all, std::span<const Row> rows) {
    constexpr std::size_t context = 6;
    constexpr double worth_showing = 0.005;
    const auto share_of_row = [](const Row& row) { return std::get<double>(row.cells.front()); };
    const double least = std::min(worth_showing, share_of_row(*std::ranges::max_element(rows, {}, share_of_row)));
    Table table{all.columns};
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const auto near =
            rows.first(std::min(index + context + 1, rows.size())).subspan(index - std::min(index, context));
        if (std::ranges::any_of(near, [&](const Row& row) { return share_of_row(row) >= least; })) {
            table.rows.push_back(rows[index]);
        } else if (!table.rows.empty() && table.rows.back().cells.front().index() != 0) {
            // A blank row stands for those that are left out.
            table.rows.push_back({std::vector<Cell>(all.columns.size())});
        }
    }
    if (table.rows.back().cells.front().index() == 0) {
        table.rows.pop_back();
    }
    blank_unsampled_rows(table);
    return table;
}

} // namespace

void blank_unsampled_rows(Table& table) {
    const auto end_of_figures = std::ranges::find(table.columns, "offset", &TableColumn::key) - table.columns.begin();
    for (Row& row : table.rows) {
        if (row.subject.site == 0) {
            std::fill_n(row.cells.begin(), end_of_figures, Cell());
        }
    }
}

Report assembly_report(const Profile& profile, const Breakdown& breakdown, Id site, const CodeLister& list_code,
                       const Job& job) {
    const Tables& tables = profile.tables();
    Report report{.title = "Assembly"};
    std::vector<AssemblyRow> rows;
    for (const SampledFunction& function : functions_to_list(tables, breakdown, site)) {
        std::vector<std::uint64_t> offsets;
        std::ranges::transform(function.by_offset, std::back_inserter(offsets),
                               [](const auto& entry) { return entry.first; });
        CodeListing listing =
            list_code ? list_code(tables.modules[tables.sites[function.site].module], offsets, job) : CodeListing{};
        std::ranges::copy_if(listing.notes, std::back_inserter(report.notes),
                             [&](const std::string& note) { return std::ranges::count(report.notes, note) == 0; });
        add_function(tables, function, std::move(listing), rows);
    }
    report.table =
        Table::of(rows, [&](Table& table, const AssemblyRow& row) { put_instruction(table, profile, breakdown, row); });
    describe_streams(report, profile, breakdown.streams());
    if (breakdown.streams().traits.is_timed) {
        report.notes.emplace_back(
            "A timer stops just after the instruction that made it wait. Its sample is charged to "
            "the access before that point, where one was found.");
    }
    return report;
}

Report assembly_view(const Profile& profile, const Query& query, const Job& job) {
    const Breakdown breakdown = Breakdown::of(profile, query.selection, {Key::instruction}, job);
    Report report = assembly_report(profile, breakdown, 0, query.list_code, job.quiet());
    if (report.table.rows.empty()) {
        report.notes = {no_samples_note(profile, query.selection)};
    }
    return report;
}

void draw_assembly(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                   const Job& job) {
    Report report = assembly_view(profile, query, job);
    keep_top_rows(report, query.top.value_or(SIZE_MAX));
    report.table.hide({ColumnRole::amount, ColumnRole::detail});
    out << report.title << '\n';
    for (std::span<const Row> rest = report.table.rows; !rest.empty();) {
        const std::string& function = rest.front().subject.function;
        const auto end = std::ranges::find_if(rest, [&](const Row& row) { return row.subject.function != function; });
        Table table = around_samples(report.table, {rest.begin(), end});
        if (query.top) {
            table.rows.assign(rest.begin(), end);
            blank_unsampled_rows(table);
        }
        out << '\n' << printable(short_name(function)) << '\n';
        write_text_table(out, table, terminal);
        rest = {end, rest.end()};
    }
    if (!query.top && !report.table.rows.empty()) {
        report.notes.emplace_back(
            "These are the instructions around the samples. --top 0 shows all, as JSON and CSV do.");
    }
    write_notes(out, report.notes, terminal);
}

} // namespace memsample
