#include "report/reuse_view.hpp"
#include "report/agreement_words.hpp"

#include "report/common_columns.hpp"
#include "report/miss_columns.hpp"
#include "report/views.hpp"

#include <algorithm>

namespace memsample {
namespace {

std::string why_no_curve(const Profile& profile, const Selection& selection, const ReuseCurve& curve) {
    if (curve.streams.traits.has_distances) {
        return fmt::format("{} of the accesses that were kept are selected, which is too few for a curve.",
                           curve.samples);
    }
    if (curve.streams.traits.sees_only_pages) {
        return "Page faults show only first touches, and nothing of reuse. Record with --source timer, pebs or ibs.";
    }
    return profile.session().sample_count() == 0
               ? no_samples_note(profile, selection)
               : fmt::format(
                     "{} samples with an address are too few for a curve. Select more, or record with a higher -F.",
                     curve.samples);
}

bool is_extrapolated(const ReuseCurve& curve, const CurvePoint& point) {
    return curve.streams.traits.is_censored && point.cache_bytes > curve.reach;
}

std::string origin_in_trace(const ReuseCurve& curve) {
    const std::string count = format_count(curve.samples);
    if (curve.is_exact()) {
        return fmt::format("Exact, for {} traced accesses.", count);
    }
    if (curve.is_synthetic) {
        return fmt::format(
            "An estimate, from {} accesses whose irregular addresses are synthetic. The range is the error "
            "that those make in the curve of all accesses; that of a selection can be larger.",
            count);
    }
    return fmt::format("From the exact distances of {} accesses in representative windows, weighted by what each "
                       "stands for. The range covers how the windows differ, the doubt in their weights, the part of "
                       "the run that is like none, and reuse from before the tracing began.",
                       count);
}

const char* range_heading(const ReuseCurve& curve) {
    if (curve.is_exact()) {
        return "";
    }
    return curve.streams.traits.is_trace ? "range" : "95% range";
}

std::vector<std::string> measured_notes(const Profile& profile, const ReuseCurve& curve) {
    constexpr std::string_view model =
        "Each thread has a fully associative LRU cache of its own, with lines of 64 bytes and no prefetching.";
    if (curve.streams.traits.is_trace) {
        std::vector notes{
            fmt::format("{} {} A line's first touch misses at every size.", origin_in_trace(curve), model)};
        if (std::string note = selective_trace_note(profile); !note.empty()) {
            notes.push_back(std::move(note));
        }
        return notes;
    }
    return {fmt::format("From the exact distances of {} accesses, drawn from {} bursts. {}",
                        format_count(curve.samples), format_count(curve.bursts), model),
            fmt::format(
                "The longest bursts saw about {} back. What was older is placed by the lengths of sweeps and by the "
                "process's memory; the range allows for any place in that memory.",
                format_size(curve.reach))};
}

} // namespace

std::vector<DistanceBin> distance_histogram(const ReuseCurve& curve) {
    std::vector<DistanceBin> bins;
    CurvePoint previous{0, {1}};
    for (const CurvePoint& point : curve.points) {
        if (std::has_single_bit(point.cache_bytes)) {
            bins.push_back(
                {previous.cache_bytes, point.cache_bytes, previous.miss_ratio.value - point.miss_ratio.value});
            previous = point;
        }
    }
    return bins;
}

Report reuse_report(const Profile& profile, const Selection& selection, const ReuseCurve& curve) {
    const std::vector<Cache>& caches = profile.tables().caches;
    const char* const method = curve.is_measured() ? "measured" : "estimated";
    Report report{.title = fmt::format("Miss ratio by cache size ({})", method)};
    report.table = Table::of(curve.points, [&](Table& table, const CurvePoint& point) {
        const auto cache = std::ranges::find_if(caches, [&](const Cache& own) {
            return own.size >= point.cache_bytes && own.size / 4 * 3 < point.cache_bytes;
        });
        table.put("cache_bytes", "cache", Style::bytes, point.cache_bytes);
        table.put("miss_ratio", "misses", Style::share, point.miss_ratio.value);
        table.put("miss_ratio_low", range_heading(curve), Style::bounds, point.miss_ratio.low);
        table.put("miss_ratio_high", "", Style::share, point.miss_ratio.high);
        table.put("extrapolated", "", Style::text, is_extrapolated(curve, point));
        table.put("", " ", Style::bar, point.miss_ratio.value);
        table.put("", "near", Style::text, known(cache != caches.end() ? fmt::format("L{}", cache->level) : ""));
        table.put("", "note", Style::text, known(is_extrapolated(curve, point) ? "extrapolated" : ""));
    });
    describe_streams(report, profile, curve.streams);
    report.facts.put("method", "", Style::text, method);
    report.facts.put("samples", "", Style::count, curve.samples);
    report.facts.put("resolution_bytes", "", Style::bytes, known(curve.resolution));
    report.facts.put("bursts", "", Style::count, known(curve.bursts));
    report.facts.put("reach_bytes", "", Style::bytes, known(curve.reach));
    report.more.push_back(caches_table(caches));
    report.more.push_back(
        {"distances", "", Table::of(distance_histogram(curve), [](Table& table, const DistanceBin& bin) {
             table.put("bytes_low", "from", Style::bytes, bin.low);
             table.put("bytes_high", "to", Style::bytes, bin.high);
             table.put("share", "share", Style::share, bin.share, ColumnRole::share);
         })});
    if (curve.points.empty()) {
        report.notes = {why_no_curve(profile, selection, curve)};
        return report;
    }
    if (curve.streams.traits.has_distances) {
        report.notes = measured_notes(profile, curve);
        note_stand_ins(report.notes, curve.streams);
        return report;
    }
    report.notes = {fmt::format(
        "An estimate from {} samples, not a measurement. It assumes that within a phase accesses come in random order, "
        "as often as their places were sampled, so it overstates the misses of streams and blocked loops. It sees no "
        "structure below about {}. The range covers sampling error, not that assumption. `record --reuse` measures it.",
        format_count(curve.samples), format_size(curve.resolution))};
    if (curve.unplaced > 0) {
        report.notes.push_back(fmt::format(
            "{} more samples have no address, and are left out. The range allows for those that show an object.",
            format_count(curve.unplaced)));
    }
    if (curve.streams.traits.is_timed) {
        report.notes.emplace_back(
            "The timer favours accesses that wait, so this is a share of the time at accesses, not of their number.");
    }
    note_stand_ins(report.notes, curve.streams);
    return report;
}

Report reuse_view(const Profile& profile, const Query& query, const Job& job) {
    return reuse_report(profile, query.selection, reuse_curve(profile, query.selection, job));
}

} // namespace memsample
