#include "report/breakdown_views.hpp"

#include "profile/code_map.hpp"
#include "report/common_columns.hpp"
#include "report/miss_columns.hpp"
#include "report/object_columns.hpp"
#include "report/touched_columns.hpp"
#include "report/views.hpp"
#include "stats/footprint.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

bool has_any(const std::vector<Key>& keys, std::initializer_list<Key> wanted) {
    return std::ranges::find_first_of(keys, wanted) != keys.end();
}

/// A row's place in the code, as far as the keys fix it.
CodePlace keyed_place(const Tables& tables, const Group& group, const std::vector<Key>& keys) {
    const CodePlace place = place_of(tables, group.site);
    if (has_any(keys, {Key::line, Key::loop, Key::instruction})) {
        return place;
    }
    if (has_any(keys, {Key::function})) {
        return {.function = place.function,
                .file = place.file,
                .module = place.module,
                .function_offset = place.function_offset};
    }
    return has_any(keys, {Key::module}) ? CodePlace{.module = tables.modules[tables.sites[group.site].module].path}
                                        : CodePlace{};
}

/// A function without a name goes by its module, whose tag of Python's version and platform says nothing.
std::string short_via(std::string function) {
    if (const std::size_t tag = function.find(".cpython-"); tag != std::string::npos) {
        function.erase(tag, function.find_first_of("+]", tag) - tag);
    }
    return short_name(function);
}

/// `prefix` keeps these apart from an object's own function, file and line.
void put_code(Table& table, const Tables& tables, const Group& group, const std::vector<Key>& keys,
              const std::string& prefix) {
    const CodePlace place = keyed_place(tables, group, keys);
    const bool has_function = has_any(keys, {Key::function, Key::line, Key::loop, Key::instruction});
    if (has_function) {
        table.subject().set_code(place);
        table.subject().site = group.site;
    }
    table.put(prefix + "label", "function", Style::symbol, known_if(has_function, place.label()), ColumnRole::function);
    table.put(prefix + "function", "", Style::text, known(without_twins(place.function)));
    table.put(prefix + "file", "source", Style::place, known(place.file), ColumnRole::source_place);
    table.put(prefix + "line", "", Style::number, known(place.line));
    const std::string via_function = via_function_of(tables, place);
    table.put(prefix + "via", "via", Style::place,
              known(!place.via_file.empty() ? std::string(place.via_file) : short_via(via_function)));
    table.put(prefix + "via_line", "", Style::number, known(place.via_line));
    table.put(prefix + "via_function", "", Style::text, known(via_function));
    table.put(prefix + "module", has_any(keys, {Key::module}) ? "module" : "", Style::path, known(place.module),
              ColumnRole::module);
    if (has_any(keys, {Key::instruction})) {
        const Site& site = tables.sites[group.site];
        table.put("offset", "offset", Style::address, site.offset);
        table.put("access", "access", Style::text, known_if(site.kind != AccessKind::unknown, name_of(site.kind)));
        table.put("access_bytes", "size", Style::number, known(site.size));
    }
}

void put_thread_and_caller(Table& table, const Profile& profile, const Group& group, const std::vector<Key>& keys) {
    if (has_any(keys, {Key::thread})) {
        const Thread& thread = profile.tables().threads[group.thread];
        table.put("tid", "tid", Style::number, std::uint64_t{thread.tid});
        table.put("thread", "thread", Style::text, known(thread.name));
    }
    if (has_any(keys, {Key::caller})) {
        const CodePlace caller = caller_of(profile.tables(), group.site, group.call);
        table.put("caller", "caller", Style::symbol, known_if(!caller.module.empty(), caller.label()));
        table.put("caller_file", "called at", Style::place, known(caller.file));
        table.put("caller_line", "", Style::number, known(caller.line));
    }
}

void put_counts(Table& table, const Tally& tally) {
    table.put("with_address", "", Style::count, tally.with_address);
    table.put("inferred", "", Style::count, tally.inferred);
    table.put("loads", "", Style::count, tally.loads);
    table.put("stores", "", Style::count, tally.stores);
}

/// The part of a group's stores that missed L1; none unless stores are weighed, and the hardware tells.
std::optional<Share> store_miss_share(const Breakdown& breakdown, const Group& group) {
    const Tally& tally = group.tally;
    const bool is_known = breakdown.streams().weighing.kind == AccessKind::store && tally.stores > 0 &&
                          (tally.has_levels() || tally.l1_misses > 0);
    return is_known ? std::optional(share_of(tally.l1_miss_amount, tally.store_amount)) : std::nullopt;
}

/// The columns that people want next to the share of hardware samples.
void show_beside_share(Table& table, const Breakdown& breakdown, const Group& group) {
    show_time_share(table, group.time, breakdown.total_time());
    if (breakdown.streams().weighing.kind == AccessKind::store) {
        const auto missed = store_miss_share(breakdown, group);
        table.put("", "missed L1", Style::share, missed ? Cell(missed->value) : Cell(), ColumnRole::levels);
    }
}

/// The same for scripts.
void put_hardware_fields(Table& table, const Breakdown& breakdown, const Group& group) {
    put_time_and_amounts(table, group.tally, group.time, breakdown.total_time(), breakdown.streams());
    const auto missed = store_miss_share(breakdown, group);
    table.put("store_miss_share", "", Style::share, missed ? Cell(missed->value) : Cell());
    table.put("store_miss_share_low", "", Style::share, missed ? Cell(missed->low) : Cell());
    table.put("store_miss_share_high", "", Style::share, missed ? Cell(missed->high) : Cell());
}

void put_object(Table& table, const Profile& profile, const Breakdown& breakdown, const Group& group) {
    const Tables& tables = profile.tables();
    const DataObject& object = profile.objects()[group.object];
    const ObjectExtent extent = breakdown.extent(group.object);
    const UsedSize& used = extent.used;
    // It is known only where both bounds agree.
    const std::string least_fit = smallest_fit(tables.caches, used.low);
    const std::string fit =
        least_fit == smallest_fit(tables.caches, used.high != 0 ? used.high : UINT64_MAX) ? least_fit : "";
    table.subject().object = group.object;
    table.put("id", "id", Style::number, std::uint64_t{group.object}, ColumnRole::detail);
    put_object_name(table, "name", "object", object);
    table.put("kind", "kind", Style::text, name_of(object.kind), ColumnRole::detail);
    table.put("function", "", Style::text, known(profile.chains().place(object.chain).function));
    table.put("file", "", Style::place, known(object.file));
    table.put("line", "", Style::number, known(object.line));
    table.put(
        "module", "", Style::path,
        known(object.chain != 0 ? profile.chains().place(object.chain).module : tables.modules[object.module].path));
    table.put("stack", "", Style::text, known(profile.chains().stack(object.chain)));
    const bool has_own_name = object.chain != 0 && object.source.text.empty() && object.naming != Naming::site;
    table.put("", "allocated by", Style::text,
              known(has_own_name ? profile.chains().place(object.chain).describe() : ""));
    table.put("estimated", "", Style::text, 2 * group.tally.estimated > group.tally.samples);
    table.put("estimated_samples", "", Style::count, group.tally.estimated);
    table.put("mixed", "", Style::text, object.is_mixed);
    table.put("", "named", Style::text, known(2 * group.tally.estimated > group.tally.samples ? "by estimate" : ""));
    table.put("born_s", "born", Style::seconds,
              known_if(object.birth.has_value(), to_seconds(profile.elapsed(object.birth.value_or(0)))),
              ColumnRole::detail);
    table.put("freed_s", "", Style::seconds,
              known_if(object.death.has_value(), to_seconds(profile.elapsed(object.death.value_or(0)))));
    table.put("bytes", "size", Style::bytes, known(object.size), ColumnRole::object_size);
    table.put("span_bytes", "", Style::bytes, known(extent.span));
    table.put("footprint_bytes", "in use (est.)", Style::bytes, known(used.bytes.value_or(0)));
    table.put("footprint_bytes_low", "at least", Style::bytes, known(used.low), ColumnRole::detail);
    table.put("footprint_bytes_high", "", Style::bytes, known(used.high));
    table.put("fits_in", "fits in", Style::text, known(fit));
    table.put("huge_page_share", "huge pages", Style::share,
              known_if(object.huge_page_share.has_value(), object.huge_page_share.value_or(0)), ColumnRole::detail);
}

void note_missing_lines(Report& report, const Profile& profile, const Breakdown& breakdown) {
    constexpr double worth_a_note = 0.1;
    std::vector<std::string> modules;
    for (const auto& [id, weight] : breakdown.modules_without_lines()) {
        const Module& module = profile.tables().modules[id];
        if (const double share = ratio(weight, breakdown.total().weight);
            share >= worth_a_note && module.path.starts_with('/')) {
            modules.push_back(fmt::format("{} ({})", base_name(module.path), format_percent(share)));
        }
    }
    if (!modules.empty()) {
        report.notes.push_back(
            fmt::format("No debug info was found for {}. Build with -g, or install debug packages or set "
                        "DEBUGINFOD_URLS and run `memsample symbolize`. --by instruction works without.",
                        join(modules, ", ")));
    }
}

void note_missing_chains(Report& report, const Profile& profile, const std::vector<Key>& keys) {
    if (has_any(keys, {Key::caller}) && profile.tables().calls.size() <= 1) {
        report.notes.emplace_back("Only callers that inlined a function are known. Record with -g for call chains.");
    }
}

void describe_heap(Report& report, const Profile& profile, const Breakdown& breakdown) {
    const Tally& placed = breakdown.attributed();
    double unnamed = 0;
    for (const Group& group : breakdown.cells()) {
        const DataObject& object = profile.objects()[group.object];
        unnamed += object.kind == ObjectKind::heap && object.naming == Naming::made_up ? group.tally.weight : 0;
    }
    const double share = ratio(unnamed, placed.weight);
    report.facts.put("unnamed_heap_share", "", Style::share, share);
    if (profile.tables().heap.mode == HeapMode::sampled && (placed.estimated > 0 || share >= 0.01)) {
        report.notes.push_back(
            fmt::format("Small heap blocks are named by estimate, from the tracked blocks around them; {} of these "
                        "samples have no single site. `record --heap all` is exact.",
                        format_percent(share)));
    }
}

using BreakdownReporter = Report (*)(const Profile&, const Breakdown&, const std::vector<Key>&);

/// The report on the fittest streams. Where those leave the hardware's stores out, the stores get a table beside it.
Report breakdown_view(const Profile& profile, const Query& query, const std::vector<Key>& keys, BreakdownReporter make,
                      const Job& job) {
    const StreamChoice streams = streams_for(profile, query.selection, keys);
    Scan scan(profile);
    const Planned<Breakdown> main =
        Breakdown::plan(scan, query.selection, streams, keys, job, MissQuestion{query.cache});
    Planned<Breakdown> stores;
    if (const auto beside = stores_beside(profile, query.selection, streams)) {
        stores = Breakdown::plan(scan, with_kind(query.selection, AccessKind::store), *beside, keys, job,
                                 MissQuestion{query.cache});
    }
    scan.run(job);

    const Breakdown breakdown = main();
    Report report = make(profile, breakdown, keys);
    if (stores) {
        Report of_stores = make(profile, stores(), keys);
        keep_top_rows(of_stores, query.top.value_or(SIZE_MAX));
        report.more.push_back({"store_rows", "Stores", std::move(of_stores.table)});
    }
    if (breakdown.total().samples == 0 && breakdown.total_misses().samples == 0 && breakdown.total_time().sum == 0) {
        report.notes = {no_samples_note(profile, query.selection)};
    }
    return report;
}

} // namespace

Report code_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys) {
    return code_report(profile, breakdown, keys, breakdown.groups(keys, false));
}

Report objects_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys) {
    return objects_report(profile, breakdown, keys, breakdown.groups(keys, true), breakdown.attributed());
}

Report code_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys,
                   const std::vector<Group>& groups) {
    const bool by_object = has_any(keys, {Key::object});
    Report report{.title = "Code"};
    report.table = Table::of(groups, [&](Table& table, const Group& group) {
        put_share(table, group.tally, breakdown.total(), breakdown.streams());
        show_beside_share(table, breakdown, group);
        put_outcomes(table, group.tally, breakdown.total());
        put_code(table, profile.tables(), group, keys, "");
        if (std::ranges::any_of(keys, is_of_process)) {
            put_process(table, profile.tables(), group.thread, keys);
        } else if (has_any(keys, {Key::thread})) {
            table.put("pid", "pid", Style::number, std::uint64_t{profile.pid_of(group.thread)});
        }
        put_thread_and_caller(table, profile, group, keys);
        put_object_name(table, by_object ? "object" : "top_object", by_object ? "object" : "top object",
                        profile.objects()[group.object]);
        table.put(by_object ? "object_id" : "top_object_id", "", Style::number, known(group.object));
        put_counts(table, group.tally);
        put_misses(table, breakdown, group);
        put_pattern(table, profile.tables(), group);
        put_hardware_fields(table, breakdown, group);
        put_miss_causes(table, breakdown, group, has_any(keys, {Key::loop}));
    });
    describe_streams(report, profile, breakdown.streams());
    describe_misses(report, profile, breakdown);
    note_missing_lines(report, profile, breakdown);
    note_missing_chains(report, profile, keys);
    return report;
}

Report objects_report(const Profile& profile, const Breakdown& breakdown, const std::vector<Key>& keys,
                      const std::vector<Group>& groups, const Tally& whole) {
    const Tables& tables = profile.tables();
    const bool by_code = has_any(keys, {Key::function, Key::line, Key::loop, Key::instruction, Key::module});
    const auto pid_of = [&](const Group& group) -> std::uint64_t {
        return has_any(keys, {Key::thread}) ? profile.pid_of(group.thread)
                                            : tables.processes[profile.objects()[group.object].process].pid;
    };
    std::set<std::uint64_t> pids{0};
    std::ranges::transform(groups, std::inserter(pids, pids.end()), pid_of);

    Report report{.title = "Objects"};
    report.table = Table::of(groups, [&](Table& table, const Group& group) {
        put_share(table, group.tally, whole, breakdown.streams());
        table.put("share_of_all", "", Style::share, ratio(group.tally.weight, breakdown.total().weight));
        show_beside_share(table, breakdown, group);
        put_outcomes(table, group.tally, breakdown.attributed());
        put_object(table, profile, breakdown, group);
        if (std::ranges::any_of(keys, is_of_process)) {
            put_process(table, tables, group.thread, keys);
        } else {
            table.put("pid", pids.size() > 2 ? "pid" : "", Style::number, known(pid_of(group)));
        }
        if (by_code) {
            put_code(table, tables, group, keys, "code_");
        } else {
            const CodePlace place = place_of(tables, group.site);
            table.put("top_code", "top access", Style::text,
                      place.line != 0 ? file_and_line(place.file, place.line) : plain_name(place.label()),
                      ColumnRole::detail);
        }
        put_thread_and_caller(table, profile, group, keys);
        put_counts(table, group.tally);
        put_misses(table, breakdown, group);
        put_pattern(table, tables, group);
        put_hardware_fields(table, breakdown, group);
        put_source_label(table, profile.objects()[group.object].source, profile.objects()[group.object].name);
        put_miss_causes(table, breakdown, group, false);
        put_touched(table, breakdown.touched(group.object), ColumnRole::detail);
    });

    const Tally& all = breakdown.total();
    const Tally& placed = breakdown.attributed();
    const double unattributed = ratio(all.weight - placed.weight, all.weight);
    describe_streams(report, profile, breakdown.streams());
    report.facts.put("unattributed_samples", "", Style::count, all.samples - placed.samples);
    report.facts.put("unattributed_share", "", Style::share, std::max(unattributed, 0.0));
    describe_heap(report, profile, breakdown);
    describe_misses(report, profile, breakdown);
    report.more.push_back(caches_table(tables.caches));
    if (placed.samples == 0) {
        report.notes.push_back(no_addresses_note(profile.tables().run.imported));
    } else if (&whole == &placed && (placed.samples < all.samples || placed.inferred > 0)) {
        report.notes.push_back(fmt::format(
            "Object shares are of the {} samples that have one ({} of the weight).{}", format_count(placed.samples),
            format_percent(1 - unattributed),
            placed.inferred > 0 ? fmt::format(" For {} of them it is inferred.", format_count(placed.inferred)) : ""));
    }
    if (placed.samples > 0 && !tables.caches.empty()) {
        report.notes.push_back(fmt::format("Caches: {}. Bytes in use are estimated from how often samples repeat.",
                                           caches_text(tables.caches)));
    }
    note_missing_chains(report, profile, keys);
    return report;
}

Report code_view(const Profile& profile, const Query& query, const Job& job) {
    const std::vector<Key> keys = query.by.empty() ? std::vector{Key::line} : query.by;
    return breakdown_view(profile, query, keys, code_report, job);
}

Report loops_view(const Profile& profile, const Query& query, const Job& job) {
    Report report = breakdown_view(profile, query, {Key::loop}, code_report, job);
    report.title = "Loops";
    if (profile.tables().loop_shapes.size() <= 1 && !report.table.rows.empty()) {
        report.notes.emplace_back("No loop is known in this session, so each row is a whole function.");
    }
    return report;
}

Report objects_view(const Profile& profile, const Query& query, const Job& job) {
    std::vector<Key> keys = query.by;
    keys.push_back(Key::object);
    return breakdown_view(profile, query, keys, objects_report, job);
}

} // namespace memsample
