#include "analysis/levels.hpp"
#include "report/common_columns.hpp"
#include "report/views.hpp"

namespace memsample {
namespace {

/// A level's share of all the loads, or of all the stores.
void put_kind_share(Table& table, const std::string& kind, const WeightSum& part, const WeightSum& whole) {
    const bool is_known = whole.sum > 0;
    const Share share = share_of(part, whole);
    table.put(kind + "_share", "of " + kind + "s", Style::share, known_if(is_known, share.value));
    table.put(kind + "_share_low", "95% range", Style::bounds, known_if(is_known, share.low));
    table.put(kind + "_share_high", "", Style::share, known_if(is_known, share.high));
}

} // namespace

Report levels_view(const Profile& profile, const Query& query, const Job& job) {
    Levels levels = tally_levels(profile, query.selection, job);
    const bool has_levels = levels.total.has_levels();
    Report report{.title = "Levels"};
    report.table =
        Table::of(has_levels ? levels.levels : std::vector<LevelTally>(), [&](Table& table, const LevelTally& level) {
            const Tally& tally = level.tally;
            table.subject().level = level.code;
            table.put("level", "level", Style::text, level_name(level.code));
            table.put("hit", "", Style::text, known_if(level.code != 0, !Outcome::unpack(level.code).missed));
            put_share(table, tally, levels.total, levels.streams);
            put_latency(table, tally, levels.total);
            table.put("loads", count_heading("loads", levels.streams), Style::count, tally.loads);
            table.put("stores", count_heading("stores", levels.streams), Style::count, tally.stores);
            table.put("tlb_miss_share", "TLB miss", Style::share,
                      known_if(tally.tlb_amount > 0, ratio(tally.tlb_miss_amount, tally.tlb_amount)));
            table.put("hitm", "HITM", Style::count, tally.hitm);
            table.put("locked", "locked", Style::count, tally.locked);
            put_kind_share(table, "load", tally.load_amount, levels.total.load_amount);
            put_kind_share(table, "store", tally.store_amount, levels.total.store_amount);
        });
    report.more.push_back({"latency_histogram", "Latency in cycles",
                           Table::of(levels.histogram, [&](Table& table, const LatencyBucket& bucket) {
                               table.put("cycles_low", "from", Style::count, bucket.low);
                               table.put("cycles_high", "to", Style::count, 2 * bucket.low - 1);
                               put_share(table, bucket.tally, levels.timed, levels.streams);
                               table.put("", " ", Style::bar, ratio(bucket.tally.weight, levels.timed.weight));
                           })});
    describe_streams(report, profile, levels.streams);
    if (levels.total.samples == 0) {
        report.notes = {no_samples_note(profile, query.selection)};
    } else if (!has_levels) {
        report.notes = {
            fmt::format("These {} samples have no memory level. Record with --source pebs or --source ibs, or import "
                        "`perf mem record`; `memsample doctor` tells whether this machine can.",
                        format_count(levels.total.samples))};
    } else {
        report.notes.emplace_back(
            "Latency is the mean, in cycles, of the samples that have one, and includes time queued in the core. "
            "A level with -miss was missed, and where the access ended is not known.");
    }
    return report;
}

} // namespace memsample
