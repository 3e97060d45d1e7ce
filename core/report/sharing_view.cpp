#include "report/sharing_view.hpp"

#include "analysis/layout/node_sides.hpp"
#include "analysis/layout/sharing.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Each once, in the order of their weight.
template <class Name> std::vector<std::string> names_of(const SharedLine& line, Name name) {
    std::vector<std::string> names;
    for (const LineUse& use : line.uses) {
        if (std::string own = name(use); !own.empty() && std::ranges::count(names, own) == 0) {
            names.push_back(std::move(own));
        }
    }
    return names;
}

void put_line(Table& table, const Profile& profile, const Sharing& sharing, const SharedLine& line) {
    const Tables& tables = profile.tables();
    const Id object = line.uses.empty() ? 0 : line.uses.front().object;
    const auto tid_of = [&](const LineUse& use) { return std::to_string(tables.threads[use.thread].tid); };
    const auto place_text = [&](const LineUse& use) {
        const CodePlace place = place_of(tables, use.site);
        return place.line != 0 ? file_and_line(place.file, place.line) : plain_name(place.label());
    };
    put_share(table, line.tally, sharing.total, sharing.streams);
    table.put("address", "cache line", Style::address, line.address);
    table.put("kind", "kind", Style::text, line.is_true ? "true" : "false");
    table.put("threads", "threads", Style::count, names_of(line, tid_of).size());
    table.put("writers", "writers", Style::count,
              names_of(line, [&](const LineUse& use) { return use.writes ? tid_of(use) : ""; }).size());
    table.put("tids", "", Style::text, join(names_of(line, tid_of), " "));
    table.put("pid", "", Style::number, std::uint64_t{tables.processes[line.process].pid});
    table.put("handovers", "", Style::count, line.handovers);
    table.put("hitm", "HITM", Style::count,
              known_if(sharing.total.has_levels() || line.tally.has_levels(), line.tally.hitm));
    put_object_name(table, "object", "object", profile.objects()[object]);
    table.subject().object = object;
    table.put("id", "", Style::number, known(object));
    table.put("fields", "fields", Style::text,
              known(join(names_of(line, [&](const LineUse& use) { return field_name(profile, use); }), ", ")));
    table.put("sources", "source", Style::text, known(join(names_of(line, place_text), ", ")));
}

NamedTable uses_table(const Profile& profile, const Sharing& sharing) {
    using Use = std::pair<std::uint64_t, LineUse>;
    const Tables& tables = profile.tables();
    std::vector<Use> uses;
    for (const SharedLine& line : sharing.lines) {
        for (const LineUse& use : line.uses) {
            uses.emplace_back(line.address, use);
        }
    }
    return {"accesses", "Who uses which bytes",
            Table::of(uses,
                      [&](Table& table, const Use& entry) {
                          const LineUse& use = entry.second;
                          const CodePlace place = place_of(tables, use.site);
                          table.put("address", "cache line", Style::address, entry.first);
                          table.put("offset", "offset", Style::number, use.offset);
                          table.put("bytes", "size", Style::number, known(tables.sites[use.site].size));
                          table.put("tid", "tid", Style::number, std::uint64_t{tables.threads[use.thread].tid});
                          table.put("access", "access", Style::text, use.writes ? "write" : "read");
                          table.put("samples", "samples", Style::count, use.tally.samples);
                          table.put("object", "", Style::text, known(profile.objects()[use.object].name));
                          table.put("field", "field", Style::text, known(field_name(profile, use)));
                          table.subject().set_code(place);
                          table.subject().site = use.site;
                          table.put("label", "function", Style::symbol, place.label());
                          table.put("file", "source", Style::place, known(place.file));
                          table.put("line", "", Style::number, known(place.line));
                      }),
            20};
}

NamedTable remote_table(const Profile& profile, const std::vector<NodeSides>& objects) {
    return {"numa", "Local and remote memory",
            Table::of(objects,
                      [&](Table& table, const NodeSides& sides) {
                          Tally both = sides.local;
                          const Share share = share_of(sides.remote.weights(), (both += sides.remote).weights());
                          put_object_name(table, "object", "object", profile.objects()[sides.object]);
                          table.put("local_samples", "local", Style::count, sides.local.samples);
                          table.put("remote_samples", "remote", Style::count, sides.remote.samples);
                          table.put("remote_share", "remote share", Style::share, share.value);
                          table.put("remote_share_low", "95% range", Style::bounds, share.low);
                          table.put("remote_share_high", "", Style::share, share.high);
                      }),
            10};
}

std::string written_in_turn_note(const Profile& profile, const std::vector<SharedLine>& lines) {
    const SharedLine& line =
        *std::ranges::max_element(lines, {}, [](const SharedLine& own) { return own.tally.weight; });
    const LineUse& use = line.uses.front();
    return fmt::format(
        "Two threads wrote different bytes of the cache line {:#x} of {} many times, in {}, but one after the other.{} "
        "Tracing changes when threads run, so this may be false sharing when the program runs alone. A recording "
        "without --trace tells.",
        line.address, profile.objects()[use.object].label(), place_of(profile.tables(), use.site).describe(),
        lines.size() > 1 ? fmt::format(" There are {} such lines.", format_count(lines.size())) : "");
}

/// `objects` goes by id, and a line must have one of them. If it is empty, all lines are listed.
Report sharing_report(const Profile& profile, const Query& query, const std::vector<char>& objects, const Job& job) {
    constexpr double for_the_search = 0.6;
    const StreamChoice streams = streams_for_sharing(profile, query.selection);
    Scan scan(profile);
    const Planned<Sharing> found = plan_sharing(scan, query.selection, streams, job.part(for_the_search, 1));
    const Planned<std::vector<NodeSides>> sides = plan_node_sides(scan, query.selection, streams);
    scan.run(job.part(0, for_the_search));

    Sharing sharing = found();
    std::erase_if(sharing.lines, [&](const SharedLine& line) {
        return !objects.empty() &&
               std::ranges::none_of(line.uses, [&](const LineUse& use) { return objects[use.object] != 0; });
    });
    Report report{.title = "Shared cache lines"};
    report.table = Table::of(sharing.lines,
                             [&](Table& table, const SharedLine& line) { put_line(table, profile, sharing, line); });
    report.more = {uses_table(profile, sharing), remote_table(profile, sides())};
    describe_streams(report, profile, sharing.streams);
    if (sharing.total.samples == 0) {
        report.notes = {no_samples_note(profile, query.selection)};
    } else if (sharing.lines.empty()) {
        report.notes = {fmt::format(
            "In {} samples with an address, no line was seen to pass between threads while one of them wrote it.",
            format_count(sharing.total.with_address))};
    } else if (streams.traits.is_trace) {
        report.notes.emplace_back(
            "A trace's times are measured only at marks, thousands of accesses apart. A line is listed if threads take "
            "turns at it from mark to mark, while one writes it. Its handovers are only those that the marks prove, so "
            "there may have been far more. In false sharing the threads use different bytes of it, and in true sharing "
            "the same.");
    } else {
        report.notes.emplace_back(
            "A line is listed if samples show it passing between threads at least three times, while one writes it. In "
            "false sharing they use different bytes of it, and in true sharing the same.");
    }
    if (!sharing.written_in_turn.empty()) {
        report.notes.push_back(written_in_turn_note(profile, sharing.written_in_turn));
    }
    if (sharing.more_lines > 0) {
        report.notes.push_back(fmt::format("{} more lines changed hands less often; select an object to see them.",
                                           format_count(sharing.more_lines)));
    }
    return report;
}

} // namespace

Report sharing_view(const Profile& profile, const Query& query, const Job& job) {
    return sharing_report(profile, query, {}, job);
}

Report sharing_around_object_view(const Profile& profile, const Query& query, const Job& job) {
    if (query.selection.object.empty()) {
        return sharing_view(profile, query, job);
    }
    Query of_all = query;
    of_all.selection.object.clear();
    Report report = sharing_report(profile, of_all, objects_named(profile, query.selection.object), job.part(0, 0.7));
    // Among all objects, only the most contended lines are looked at.
    return report.table.rows.empty() ? sharing_view(profile, query, job.part(0.7, 1)) : report;
}

} // namespace memsample
