#include "advice/blind_spots.hpp"

#include "profile/code_map.hpp"

namespace memsample {

bool has_distances(const Tables& tables) {
    return first_stream_that(tables.streams, &StreamTraits::has_distances) != nullptr;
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
        constexpr double small_loss = 0.01;
        findings.push_back(
            {finding::LostRecords{lost, summary.all_samples > 0 && ratio(lost, summary.all_samples) < small_loss}});
    }
    if (throttled > 0) {
        findings.push_back({finding::Throttled{throttled}});
    }
    if (tables.heap.lost_events > 0) {
        findings.push_back({finding::LostHeapEvents{tables.heap.lost_events}});
    }
    if (has_distances(tables)) {
        for (const Untraced& untraced : tables.untraced) {
            findings.push_back({finding::NotTraced{untraced}});
        }
    }
    if (!tables.ending) {
        return findings;
    }

    const Ending& ending = *tables.ending;
    const bool has_losses = lost > 0 || !profile.session().warnings().empty();
    if (summary.all_samples == 0 && !has_losses) {
        findings.push_back(
            {finding::NoSamples{ending, std::ranges::count(tables.gaps, GapKind::paused, &Gap::kind) > 0}});
    }
    if (summary.coverage && summary.coverage->missed() > std::max(noticeable_time, summary.coverage->expected / 5)) {
        constexpr std::uint64_t many_threads = 8;
        const bool blames_threads = !has_losses && ending.threads >= many_threads;
        findings.push_back({finding::UnsampledTime{*summary.coverage, blames_threads ? ending.threads : 0}});
    }
    if (ending.system_time > std::max(noticeable_time, ending.user_time / 3) &&
        std::ranges::none_of(tables.streams, &Stream::has_kernel)) {
        findings.push_back({finding::KernelTime{ending.user_time, ending.system_time}});
    }
    return findings;
}

std::vector<Finding> unnamed_code_findings(const Tables& tables, const CodeMeasure& measure) {
    constexpr double much = 0.1;
    struct GeneratedCode {
        Tally unnamed;
        double named_weight = 0;
    };
    std::map<Id, GeneratedCode> by_module;
    for (const Group& cell : measure.breakdown().cells()) {
        const Id module = tables.sites[cell.site].module;
        if (tables.modules[module].path != anonymous_code_module) {
            continue;
        }
        if (place_of(tables, cell.site).function.empty()) {
            by_module[module].unnamed += cell.tally;
        } else {
            by_module[module].named_weight += cell.tally.weight;
        }
    }
    // A process that has names already has the flag, though a map may lack the code that was dropped before it was
    // written.
    std::map<std::string, Tally> by_runtime;
    for (const auto& [module, code] : by_module) {
        if (code.named_weight == 0) {
            by_runtime[tables.modules[module].runtime] += code.unnamed;
        }
    }
    std::vector<Finding> findings;
    for (const auto& [runtime, tally] : by_runtime) {
        if (measure.share_of(tally).low >= much) {
            findings.push_back({finding::UnnamedCode{runtime, measure.measured_share_of(tally)}});
        }
    }
    return findings;
}

} // namespace memsample
