#include "report/heap_view.hpp"

#include "advice/blind_spots.hpp"
#include "report/blind_spot_words.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

#include <algorithm>

namespace memsample {
namespace {

std::uint64_t whole(double bytes) {
    return static_cast<std::uint64_t>(std::clamp(std::round(bytes), 0.0, 0x1p63));
}

std::string bytes_range_text(const Estimate& bytes) {
    return bytes.low == bytes.high ? "exact" : format_size(whole(bytes.low)) + " - " + format_size(whole(bytes.high));
}

/// Unseen frees can make a figure too high by all of it, and unseen allocations too low by any amount.
void put_estimate(Table& table, const HeapSurvey& survey, const std::string& key, std::string_view heading,
                  const Estimate& bytes) {
    table.put(key, heading, Style::bytes, whole(bytes.value));
    table.put(key + "_low", "", Style::bytes, survey.has_ranges ? whole(bytes.low) : 0);
    table.put(key + "_high", "", Style::bytes, known_if(survey.has_ranges, whole(bytes.high)));
}

void put_level(Table& table, const HeapLevel& level, const HeapSurvey& survey, bool is_shown = true) {
    const double seconds = survey.seconds;
    const Estimate allocated = level.allocated.estimate(level.interval);
    put_estimate(table, survey, "peak_bytes", is_shown ? "peak" : "", level.peak());
    // People get the interval where there is room for it.
    if (is_shown) {
        table.put("", "95% range", Style::text, survey.has_ranges ? bytes_range_text(level.peak()) : "unknown");
    }
    table.put("peak_s", is_shown ? "at" : "", Style::seconds, to_seconds(level.peak_time()));
    put_estimate(table, survey, "live_at_exit_bytes", is_shown ? "at exit" : "",
                 level.at_exit.estimate(level.interval));
    put_estimate(table, survey, "allocated_bytes", "", allocated);
    put_estimate(table, survey, "allocated_bytes_per_s", is_shown ? "allocated/s" : "",
                 {ratio(allocated.value, seconds), ratio(allocated.low, seconds), ratio(allocated.high, seconds)});
    table.put("allocations", is_shown ? "blocks" : "", Style::count, whole(level.blocks));
    table.put("tracked_blocks", "", Style::count, level.tracked_blocks);
}

void put_allocator(Table& table, const Profile& profile, const HeapSurvey& survey, Id chain,
                   const SourceLabel& source) {
    const CodePlace& place = profile.chains().place(chain);
    const std::string name = survey.names.contains(chain) ? survey.names.at(chain) : place.describe();
    table.put("name", "", Style::text, name);
    table.put("", "allocation", Style::text, source.text.empty() ? name : source.text);
    table.subject().set_code(place);
    table.put("function", "", Style::symbol, known(place.function));
    table.put("file", "", Style::place, known(place.file));
    table.put("line", "", Style::number, known(place.line));
    table.put("module", "", Style::path, known(place.module));
    table.put("via", "", Style::symbol, known(via_function_of(profile.tables(), place)));
    table.put("stack", "", Style::text, profile.chains().stack(chain));
    put_source_label(table, source, name);
}

using Part = std::pair<Id, HeapLevel>;

std::vector<Part> by_peak(const std::map<Id, HeapLevel>& levels) {
    std::vector<Part> parts(levels.begin(), levels.end());
    std::ranges::stable_sort(parts, std::greater(), [](const Part& part) { return part.second.peak().value; });
    return parts;
}

std::vector<NamedTable> part_tables(const Profile& profile, const HeapSurvey& survey) {
    const Tables& tables = profile.tables();
    const HeapHistory& history = survey.history;
    const bool has_threads = history.threads.size() > history.processes.size();
    return {{"totals", "In all",
             Table::of(std::vector<Part>{{0, history.all}, {1, history.by_kind[0]}, {2, history.by_kind[1]}},
                       [&](Table& table, const Part& part) {
                           put_level(table, part.second, survey);
                           table.put("kind", "from", Style::text, std::array{"all", "malloc", "mmap"}.at(part.first));
                       })},
            {"processes", history.processes.size() > 1 ? "By process" : "",
             Table::of(by_peak(history.processes),
                       [&](Table& table, const Part& part) {
                           put_level(table, part.second, survey);
                           table.put("pid", "pid", Style::number, std::uint64_t{tables.processes[part.first].pid});
                           table.put("command", "command", Style::text, tables.processes[part.first].command);
                       }),
             10},
            {"threads", has_threads ? "By allocating thread" : "",
             Table::of(by_peak(history.threads),
                       [&](Table& table, const Part& part) {
                           put_level(table, part.second, survey);
                           table.put("pid", "", Style::number, std::uint64_t{profile.pid_of(part.first)});
                           table.put("tid", "tid", Style::number, std::uint64_t{tables.threads[part.first].tid});
                           table.put("thread", "thread", Style::text, known(tables.threads[part.first].name));
                       }),
             10}};
}

NamedTable blocks_table(const Profile& profile, const HeapSurvey& survey) {
    return {"blocks", "Large blocks",
            Table::of(
                survey.history.largest,
                [&](Table& table, const LargeBlock& block) {
                    table.put("bytes", "size", Style::bytes, block.size);
                    table.put("born_s", "born", Style::seconds, to_seconds(profile.elapsed(block.birth * microsecond)));
                    table.put("freed_s", "freed", Style::seconds,
                              known_if(block.death != 0, to_seconds(profile.elapsed(block.death * microsecond))));
                    table.put("address", "address", Style::address, block.address);
                    table.put("pid", "", Style::number, std::uint64_t{profile.pid_of(block.thread)});
                    table.put("tid", "", Style::number, std::uint64_t{profile.tables().threads[block.thread].tid});
                    const std::array own{
                        LabelledBlock{block.call, block.size, profile.objects().owner_of(block.address, block.birth)}};
                    put_allocator(table, profile, survey, block.chain, profile.objects().block_labels().of_blocks(own));
                }),
            10};
}

std::string accuracy_note(const HeapSetup& heap, const HeapSurvey& survey) {
    if (survey.chains.empty()) {
        return "No tracked block is selected.";
    }
    if (!heap.is_complete()) {
        return "Some allocations or frees may not have been seen, so a figure can be too high or too low, by an "
               "unknown amount. Bytes are those asked for, without the allocator's own.";
    }
    if (heap.mode == HeapMode::all) {
        return "Every block was tracked. Bytes are those asked for, without the allocator's own.";
    }
    return "Large blocks are exact, and small ones are estimated from a draw; JSON and CSV give every range. Bytes "
           "are those asked for, without the allocator's own. `record --heap-error` sets the accuracy.";
}

std::vector<std::string> heap_notes(const Profile& profile, const HeapSurvey& survey) {
    const Tables& tables = profile.tables();
    if (tables.heap.mode == HeapMode::off) {
        std::vector<std::string> notes{"This session has no allocations. `memsample record` tracks them in a "
                                       "dynamically linked program that it starts, unless --heap is off."};
        std::ranges::transform(tables.notes, std::back_inserter(notes), &Note::text);
        return notes;
    }
    std::vector<std::string> notes{accuracy_note(tables.heap, survey)};
    for (const Untraced& untraced : tables.untraced) {
        notes.push_back(untraced_text(untraced, has_distances(tables)));
    }
    if (tables.heap.lost_events > 0) {
        notes.push_back(lost_heap_text(tables.heap.lost_events));
    }
    if (survey.history.large_blocks > survey.history.largest.size()) {
        notes.push_back(fmt::format("Only the largest {} of {} large blocks are listed.",
                                    format_count(survey.history.largest.size()),
                                    format_count(survey.history.large_blocks)));
    }
    return notes;
}

} // namespace

Report heap_report(const Profile& profile, const HeapSurvey& survey) {
    const HeapHistory& history = survey.history;
    Report report{.title = "Heap", .notes = heap_notes(profile, survey)};
    const std::map<Id, SourceLabel> labels = labels_of_chains(profile, history);
    report.table = Table::of(survey.chains, [&](Table& table, Id chain) {
        const HeapHistory::Chain use = history.chains.contains(chain) ? history.chains.at(chain) : HeapHistory::Chain{};
        put_level(table, use.level, survey);
        table.put("bytes_at_total_peak", "", Style::bytes,
                  whole(survey.curve.at_peak.contains(chain) ? survey.curve.at_peak.at(chain) : 0));
        table.put("kind", "from", Style::text, use.is_mapping ? "mmap" : "malloc");
        put_allocator(table, profile, survey, chain, labels.contains(chain) ? labels.at(chain) : SourceLabel{});
    });
    report.facts.put("mode", "", Style::text, name_of(profile.tables().heap.mode));
    report.facts.put("interval_bytes", "", Style::bytes, known(history.all.interval));
    report.facts.put("lost_events", "", Style::count, profile.tables().heap.lost_events);
    report.facts.put("complete", "", Style::text, survey.has_ranges);
    put_level(report.facts, history.all, survey, false);
    report.more = part_tables(profile, survey);
    report.more.push_back(blocks_table(profile, survey));
    report.more.push_back(
        {"timeline", "", Table::of(survey.curve.points, [&](Table& table, const HeapCurve::Point& point) {
             table.put("time_s", "time", Style::seconds, to_seconds(point.time));
             put_estimate(table, survey, "live_bytes", "live", point.all);
         })});
    for (NamedTable& section : report.more) {
        section.table.rows.resize(survey.chains.empty() ? 0 : section.table.rows.size());
    }
    return report;
}

Report heap_view(const Profile& profile, const Query& query, const Job& job) {
    return heap_report(profile, HeapSurvey(profile, query.selection, job));
}

} // namespace memsample
