#include "analysis/findings.hpp"

#include "analysis/code_map.hpp"
#include "analysis/footprint.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_finding = 30;
/// CPU time is accounted by scheduler ticks, so shorter times are noise.
constexpr std::uint64_t noticeable_time = 20 * millisecond;

std::string nanoseconds_text(std::uint64_t time) {
    return format_seconds(to_seconds(time));
}

std::string share_text(double weight, const Tally& whole, Source source) {
    if (source == Source::trace) {
        return format_percent(ratio(weight, whole.weight));
    }
    const Share share = share_of(weight, whole);
    return fmt::format("{:.0f}% ({:.0f}-{:.0f}%)", 100 * share.value, 100 * share.low, 100 * share.high);
}

std::string missed_time_text(const Coverage& coverage, const Ending& ending, bool has_losses) {
    const std::string amount = fmt::format(
        "Samples missed {} of the {} of {}", nanoseconds_text(coverage.missed()), nanoseconds_text(coverage.expected),
        coverage.paused ? "CPU time, user and kernel, while sampling was on" : "user time");
    if (has_losses || ending.threads < 8) {
        return amount + ".";
    }
    return fmt::format(
        "{}. The work ran in {} threads or processes, and each one's timer starts a full period, so short "
        "ones go unsampled; raise -F.",
        amount, format_count(ending.threads));
}

std::string footprint_text(const Profile& profile, const Breakdown& breakdown, const Group& group) {
    const Id object = group.object;
    const auto footprint = breakdown.extent(object).footprint;
    const std::vector<Cache>& caches = profile.tables().caches;
    if (!footprint || caches.empty() || breakdown.streams().source == Source::faults) {
        const std::uint64_t size = profile.objects()[object].size;
        return size != 0 ? fmt::format(" Its size is {}.", format_size(size)) : "";
    }
    const std::string fit = smallest_fit(caches, *footprint);
    const std::string touched = fmt::format(" An estimated {} of it is in use", format_size(*footprint));
    if (fit == "RAM") {
        return fmt::format("{}, more than the largest cache ({}).", touched, format_size(caches.back().size));
    }
    return fmt::format(
        "{}, which fits in {}{}.", touched, fit,
        fit == "L1" && group.tally.inferred == 0 ? ": the time goes to the number of accesses, not to the cache" : "");
}

/// About the largest cache that the program misses often; empty if there is none.
std::string misses_text(const Profile& profile, const Breakdown& breakdown, const std::vector<Group>& pairs) {
    constexpr double often = 0.01;
    const MissModel* const model = breakdown.miss_model();
    for (std::size_t cache = model != nullptr ? model->caches().size() : 0; cache-- > 0;) {
        const Group& top =
            *std::ranges::max_element(pairs, {}, [&](const Group& group) { return group.misses.misses(cache); });
        if (model->miss_ratio(breakdown.total_misses(), cache).low < often ||
            top.misses.samples < samples_for_a_finding) {
            continue;
        }
        const Cache& missed = model->caches()[cache];
        const std::string pattern = pattern_text(profile.tables().patterns[top.missing_site]);
        return fmt::format("{} causes {:.0f}% of the predicted misses of {}: {:.0f}% of its accesses to {} miss{}.",
                           place_of(profile.tables(), top.site).describe(),
                           100 * ratio(top.misses.misses(cache), breakdown.total_misses().misses(cache)),
                           missed.level != 0 ? fmt::format("L{}", missed.level) : format_size(missed.size),
                           100 * model->miss_ratio(top.misses, cache).value, profile.objects()[top.object].name,
                           pattern.empty() ? "" : ", and their pattern is " + pattern);
    }
    return "";
}

} // namespace

std::string untraced_text(const Untraced& untraced) {
    return fmt::format("Not traced, {}: {}{}.", untraced.count == 1 ? "once" : format_count(untraced.count) + " times",
                       untraced.reason,
                       untraced.first_name.empty()
                           ? ""
                           : fmt::format(" ({}{})", untraced.count > 1 ? "first in " : "", untraced.first_name));
}

std::string why_no_samples(const Ending& ending, bool paused) {
    if (ending.has_status && (ending.status == 126 || ending.status == 127) && ending.threads == 0) {
        return "There are no samples, because the command could not be started.";
    }
    if (paused && ending.watched_time < noticeable_time) {
        return "There are no samples, because sampling was off while the program worked; check -D, --duration and "
               "--control.";
    }
    if (!ending.has_usage) {
        return "There are no samples.";
    }
    if (ending.user_time < noticeable_time) {
        return fmt::format(
            "There are no samples, because the program used only {} of user CPU time: it slept, waited or "
            "ended at once, and only running code is sampled.",
            nanoseconds_text(ending.user_time));
    }
    return fmt::format("There are no samples in {} of user CPU time: no thread ran for a whole sampling period, or the "
                       "program is setuid, which the kernel keeps from being sampled.",
                       nanoseconds_text(ending.user_time));
}

std::vector<Finding> blind_spots(const Profile& profile, const Summary& summary) {
    const Tables& tables = profile.tables();
    std::vector<Finding> findings;
    std::uint64_t lost = 0;
    std::uint64_t throttled = 0;
    for (const StreamTotals& stream : summary.streams) {
        lost += stream.lost;
        throttled += stream.throttled_time;
    }
    if (lost > 0) {
        findings.push_back({"lost", fmt::format("{} records were lost, because the recorder fell behind or the PMU "
                                                "dropped them; the heatmap shows when.",
                                                format_count(lost))});
    }
    if (throttled > 0) {
        findings.push_back({"throttled", fmt::format("The kernel throttled sampling for {}; use a lower rate.",
                                                     nanoseconds_text(throttled))});
    }
    for (const Untraced& untraced : tables.untraced) {
        findings.push_back({"not-traced", untraced_text(untraced)});
    }
    if (!tables.ending) {
        return findings;
    }
    const Ending& ending = *tables.ending;
    const bool whole = profile.session().warnings().empty();
    if (summary.all_samples == 0 && lost == 0 && whole) {
        findings.push_back(
            {"no-samples", why_no_samples(ending, std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0)});
    }
    if (summary.coverage && summary.coverage->missed() > std::max(noticeable_time, summary.coverage->expected / 5)) {
        findings.push_back({"unsampled-time", missed_time_text(*summary.coverage, ending, lost > 0 || !whole)});
    }
    if (ending.system_time > std::max(noticeable_time, ending.user_time / 3)) {
        findings.push_back(
            {"kernel-time",
             fmt::format("{} of the CPU time ({}) was in the kernel, which is not sampled.",
                         format_percent(ratio(ending.system_time, ending.system_time + ending.user_time)),
                         nanoseconds_text(ending.system_time))});
    }
    return findings;
}

std::vector<Finding> hot_spots(const Profile& profile, const Breakdown& breakdown) {
    std::vector<Finding> findings;
    const std::vector<Group> pairs = breakdown.groups({Key::line, Key::object}, true);
    if (pairs.empty() || pairs.front().tally.samples < samples_for_a_finding) {
        return findings;
    }
    const Group& top = pairs.front();
    const AccessKind kind = profile.tables().sites[top.site].kind;
    const Source source = breakdown.streams().source;
    const char* const what = source == Source::timer    ? "sampled time"
                             : source == Source::faults ? "page faults"
                             : source == Source::other  ? "sampled events"
                             : source == Source::trace  ? "traced accesses"
                                                        : "sampled accesses";
    findings.push_back(
        {"hot-access",
         fmt::format("{} {} {} in {} of the {}.{}", place_of(profile.tables(), top.site).describe(),
                     kind == AccessKind::store  ? "writes"
                     : kind == AccessKind::load ? "reads"
                                                : "touches",
                     profile.objects()[top.object].name, share_text(top.tally.weight, breakdown.total(), source), what,
                     footprint_text(profile, breakdown, top))});
    if (std::string text = misses_text(profile, breakdown, pairs); !text.empty()) {
        findings.push_back({"misses", std::move(text)});
    }
    const Group& slowest = *std::ranges::max_element(pairs, {}, [](const Group& group) { return group.tally.cycles; });
    if (slowest.tally.cycles > 0 && slowest.tally.samples >= samples_for_a_finding) {
        findings.push_back({"slow-access", fmt::format("{} waits longest, for {}: {:.0f}% of all sampled latency, at a "
                                                       "mean of {:.0f} cycles over {} samples.",
                                                       place_of(profile.tables(), slowest.site).describe(),
                                                       profile.objects()[slowest.object].name,
                                                       100 * ratio(slowest.tally.cycles, breakdown.total().cycles),
                                                       ratio(slowest.tally.cycles, slowest.tally.timed_weight),
                                                       format_count(slowest.tally.samples))});
    }
    return findings;
}

} // namespace memsample
