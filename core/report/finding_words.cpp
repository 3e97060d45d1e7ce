#include "report/finding_words.hpp"

#include "analysis/stride_places.hpp"
#include "profile/code_map.hpp"
#include "profile/jit_runtimes.hpp"
#include "report/blind_spot_words.hpp"
#include "report/cause_words.hpp"
#include "report/share_words.hpp"
#include "report/try_hint.hpp"
#include "support/number_list.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

std::string nanoseconds_text(std::uint64_t time) {
    return format_seconds(to_seconds(time));
}

/// The share, and for a wait how long each load took.
std::string cost_text(const AccessCost& cost) {
    const std::string share = share_text(cost.share);
    return cost.mean_cycles ? fmt::format("{}, at a mean of {:.0f} cycles", share, *cost.mean_cycles) : share;
}

/// A sentence with a space before it, or nothing.
std::string time_beside_text(const std::optional<MeasuredShare>& time) {
    return time ? fmt::format(" That code has {}.", share_text(*time)) : "";
}

/// A visitor of findings.
class FindingWriter {
public:
    explicit FindingWriter(const Profile& profile) : profile_(profile), tables_(profile.tables()) {}

    WordedFinding operator()(const finding::Contention& found) const {
        const auto* const measured = std::get_if<MeasuredShare>(&found.cost);
        const std::string cost = measured != nullptr
                                     ? share_text(*measured)
                                     : range_text(std::get<Share>(found.cost)) + " of the sampled stores";
        WordedFinding words =
            about(found.site, found.object, measured != nullptr ? measured->share : std::get<Share>(found.cost));
        words.kind = found.is_true ? "true-sharing" : "false-sharing";
        words.text =
            fmt::format("{} sharing: {} threads use {} bytes of {} in {}, and write there. That is at {}, for {}.",
                        found.is_true ? "True" : "False", found.threads, found.is_true ? "the same" : "different",
                        found.lines == 1 ? "one cache line" : fmt::format("{} cache lines", found.lines),
                        data_text(found.object), code_text(found.site), cost);
        words.remedy = found.is_true ? "Give each thread a copy of its own, and combine them seldom."
                                     : padding_remedy(found.object);
        return words;
    }

    WordedFinding operator()(const finding::SlowLoop& found) const {
        WordedFinding words = about(found.site, found.object, found.cost.share.share);
        words.text =
            fmt::format("{} {} {}{} in {}.{}", code_text(found.site), verb_for(found.site), data_text(found.object),
                        other_loops_text(found), cost_text(found.cost), time_beside_text(found.cost.beside));
        explain_cause(words, profile_, found);
        return words;
    }

    WordedFinding operator()(const finding::Spinning& found) const {
        WordedFinding words = about(found.site, 0, found.share.share);
        words.kind = "waiting";
        words.text = fmt::format(
            "{} spins in a barrier or a lock for {}. That is waiting for other threads, and not for memory.",
            code_text(found.site), share_text(found.share));
        words.remedy = "Deal the work out more evenly, or hold the lock for less long.";
        return words;
    }

    WordedFinding operator()(const finding::PageFaults& found) const {
        WordedFinding words =
            about(found.site, found.object, found.sampled ? found.sampled->share : Share{found.time_share});
        words.kind = "page-faults";
        if (found.sampled) {
            words.text = fmt::format("{} {} {} in {}.", code_text(found.site), verb_for(found.site),
                                     data_text(found.object), share_text(*found.sampled));
            words.remedy = "Reusing memory, or huge pages, spare such faults.";
            return words;
        }
        words.text = fmt::format("{} page faults take an estimated {:.0f}% of the CPU time, in the kernel{}. ",
                                 format_count(found.faults), 100 * found.time_share,
                                 found.site != 0 ? fmt::format("; {} {} {}", code_text(found.site),
                                                               verb_for(found.site), data_text(found.object))
                                                 : "");
        if (!found.touches_again) {
            words.text += "Most are the first touch of a page.";
            words.remedy =
                "Use huge pages for the large arrays, with madvise(MADV_HUGEPAGE), which takes a 512th of the faults.";
            return words;
        }
        words.text += fmt::format("They bring in {}, though the program never holds more than {}.",
                                  format_size(found.faults * smallest_page_bytes), format_size(found.peak_bytes));
        words.remedy = found.chain != 0
                           ? fmt::format("Reuse the memory that {} allocates, in place of freeing it.",
                                         profile_.chains().place(found.chain).describe())
                           : "Reuse memory in place of giving it back, or raise the allocator's thresholds for that.";
        return words;
    }

    WordedFinding operator()(const finding::LongestWait& found) const {
        WordedFinding words = about(found.site, found.object, found.cost.share.share);
        words.kind = "slow-access";
        words.text = fmt::format("{} waits longest, for {}: {} over {} samples.", code_text(found.site),
                                 data_text(found.object), cost_text(found.cost), format_count(found.loads));
        explain_wait(words, found);
        words.text += time_beside_text(found.cost.beside);
        return words;
    }

    WordedFinding operator()(const finding::SlowStores& found) const {
        WordedFinding words = about(found.site, found.object, found.of_all_misses);
        words.kind = "slow-stores";
        words.text =
            fmt::format("{} writes {}, and {} of those stores miss L1. They are {} of all the stores that do.{}",
                        code_text(found.site), data_text(found.object), range_text(found.missing_l1),
                        range_text(found.of_all_misses), time_beside_text(found.time));
        if (found.stride >= shortest_row_bytes) {
            words.text += fmt::format(" It steps {} bytes at a time.", format_count(found.stride));
            words.remedy = "Swap the loops so that the inner one runs along memory, or keep what it writes together.";
        } else if (found.stride != 0) {
            words.remedy = "Write fewer bytes, or use non-temporal stores if the data is not read again soon.";
        } else {
            words.remedy = "Write in the order of the addresses, or gather the writes to one line together.";
        }
        return words;
    }

    WordedFinding operator()(const finding::OutlierRanks& found) const {
        const std::string difference = difference_text(found.difference, found.unit);
        return {"outlier-rank",
                found.ranks.size() == 1 ? fmt::format("Rank {} is unlike the others: {}.", found.farthest, difference)
                                        : fmt::format("Ranks {} are unlike the others; rank {} has {}.",
                                                      format_number_list(found.ranks), found.farthest, difference),
                fmt::format("See --view ranks, and --rank {}.", found.farthest)};
    }

    WordedFinding operator()(const finding::LostRecords& found) const {
        return {"lost",
                fmt::format("{} records were lost, because the recorder fell behind or the PMU dropped them; the "
                            "heatmap shows when.",
                            format_count(found.records))};
    }

    WordedFinding operator()(const finding::Throttled& found) const {
        return {"throttled",
                fmt::format("The kernel throttled sampling for {}; use a lower rate.", nanoseconds_text(found.time))};
    }

    WordedFinding operator()(const finding::LostHeapEvents& found) const {
        return {"lost", lost_heap_text(found.events)};
    }

    WordedFinding operator()(const finding::NotTraced& found) const {
        return {"not-traced", untraced_text(found.untraced, true)};
    }

    WordedFinding operator()(const finding::NoSamples& found) const {
        return {"no-samples", why_no_samples(found.ending, found.was_paused)};
    }

    WordedFinding operator()(const finding::UnsampledTime& found) const {
        const Coverage& coverage = found.coverage;
        std::string text =
            fmt::format("Samples missed {} of the {} of {}.", nanoseconds_text(coverage.missed()),
                        nanoseconds_text(coverage.expected),
                        coverage.paused ? "CPU time, user and kernel, while sampling was on" : "user time");
        if (found.short_threads != 0) {
            text +=
                fmt::format(" The work ran in {} threads or processes, and each one's timer starts a full period, so "
                            "short ones go unsampled; raise -F.",
                            format_count(found.short_threads));
        }
        return {"unsampled-time", text};
    }

    WordedFinding operator()(const finding::KernelTime& found) const {
        return {"kernel-time",
                fmt::format("{} of the CPU time ({}) was in the kernel, which is not sampled without --kernel.",
                            format_percent(ratio(found.system_time, found.system_time + found.user_time)),
                            nanoseconds_text(found.system_time))};
    }

    WordedFinding operator()(const finding::UnnamedCode& found) const {
        return {"unnamed-code",
                fmt::format("{} is in code that {} generated, and that has no names.", share_text(found.share),
                            jit_runtime_name(found.runtime)),
                std::string(jit_naming_advice(found.runtime))};
    }

private:
    /// With the fields that scripts get, and no words yet.
    WordedFinding about(Id site, Id object, Share share) const {
        const CodePlace place = place_of(tables_, site);
        return {.function = site != 0 ? place.label() : "",
                .file = std::string(place.file),
                .line = place.line,
                .site = site,
                .object = object,
                .share = share};
    }

    std::string padding_remedy(Id id) const {
        const DataObject& object = profile_.objects()[id];
        if (object.chain == 0) {
            return "Pad or align each thread's part to 64 bytes.";
        }
        return fmt::format("Pad or align each thread's part to 64 bytes, where {} allocates it.",
                           profile_.chains().place(object.chain).describe());
    }

    /// Like `, with the loop at app.c:15,`.
    std::string other_loops_text(const finding::SlowLoop& found) const {
        constexpr std::size_t most_named = 3;
        const auto short_place = [this](Id site) {
            const CodePlace place = place_of(tables_, site);
            return place.line != 0 ? file_and_line(place.file, place.line) : plain_name(place.label());
        };
        std::vector<std::string> places;
        for (const Id site : found.other_sites) {
            if (const std::string place = short_place(site);
                place != short_place(found.site) && std::ranges::count(places, place) == 0) {
                places.push_back(place);
            }
        }
        if (places.empty()) {
            return found.other_sites.empty() ? "" : ", with further copies of its loop,";
        }
        return places.size() > most_named
                   ? fmt::format(", with {} more loops,", places.size())
                   : fmt::format(", with the loop{} at {},", places.size() > 1 ? "s" : "", join(places, " and "));
    }

    /// An object that is named by its site would read as code.
    std::string data_text(Id id) const {
        const DataObject& object = profile_.objects()[id];
        return (object.naming == Naming::site && object.source.text.empty() ? "the data allocated by " : "") +
               object.label();
    }

    std::string code_text(Id site) const { return place_of(tables_, site).describe(); }

    const char* verb_for(Id site) const {
        const AccessKind kind = tables_.sites[site].kind;
        if (kind == AccessKind::unknown) {
            return "touches";
        }
        return kind == AccessKind::store ? "writes" : "reads";
    }

    const Profile& profile_;
    const Tables& tables_;
};

} // namespace

WordedFinding put_in_words(const Profile& profile, const Finding& finding) {
    WordedFinding words = std::visit(FindingWriter(profile), finding.what);
    words.speedup = finding.speedup;
    words.changes = changes_for(profile, finding);
    if (!words.changes.empty() && words.changes.front().kind == ChangeKind::allocator) {
        words.remedy = "That is the allocator's own work. Allocate less often, or use another allocator.";
    }
    words.try_command = try_command_for(profile.tables().run, words.changes);
    return words;
}

std::string difference_text(const RankDifference& difference, Unit unit) {
    const auto amount = [unit](double weight) {
        const auto whole = static_cast<std::uint64_t>(weight);
        return unit == Unit::time ? nanoseconds_text(whole) : format_count(whole) + " " + name_of(unit);
    };
    return fmt::format("{} {} {}, against {} in a typical rank", amount(difference.weight),
                       difference.is_of_code ? "in" : "on", difference.name, amount(difference.usual_weight));
}

} // namespace memsample
