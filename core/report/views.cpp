#include "report/views.hpp"

#include <algorithm>

namespace memsample {

std::span<const View> all_views() {
    static constexpr std::array views{
        View{"summary", "streams, times, losses and findings", summary_view},
        View{"code", "source lines, by their share of the samples", code_view, nullptr, true, true},
        View{"loops", "loops, with their misses by cause and the bytes that they move", loops_view, nullptr, false,
             true},
        View{"objects", "variables, heap blocks, stacks and mappings, with their footprints", objects_view, nullptr,
             true, true},
        View{"fields", "the members of structs, and their layout", fields_view, nullptr, false, true},
        View{"heap", "live and allocated bytes, by call chain", heap_view, nullptr, false, true},
        View{"sharing", "cache lines that threads contend for", sharing_view, nullptr, false, true},
        View{"heatmap", "addresses over time", heatmap_view, draw_heatmap},
        View{"pattern", "consecutive accesses of the heaviest loop", pattern_view, draw_pattern},
        View{"levels", "where accesses were served, and their latency", levels_view},
        View{"phases", "stretches of like behaviour, and iterations", phases_view},
        View{"reuse", "the miss ratio by cache size", reuse_view},
        View{"calls", "the tree of calls, from call chains or a trace", calls_view, nullptr, false, true},
        View{"source", "the text of the heaviest lines", source_view},
        View{"assembly", "the instructions of the heaviest functions", assembly_view, draw_assembly},
        View{"processes", "processes, commands, users or cgroups", processes_view, nullptr, true, true},
        View{"mappings", "large mappings by offset, and their hot bytes against the resident ones", mappings_view,
             nullptr, false, true},
        View{"ranks", "MPI ranks, clustered by behaviour", ranks_view, nullptr, false, true},
        View{"messages", "MPI calls, with peer, size and buffer", messages_view, nullptr, false, true},
        View{"overhead", "what recording cost", overhead_view},
        View{"try", "the changes that `memsample try` measured", try_view},
    };
    return views;
}

const View& find_view(std::string_view name) {
    std::vector<std::string> names;
    for (const View& view : all_views()) {
        if (view.name == lower_case(trim(name))) {
            return view;
        }
        names.emplace_back(view.name);
    }
    throw Error("'{}' is not one of: {}", name, join(names, ", "));
}

Report run_view(const View& view, const Profile& profile, const Query& query, const Job& job) {
    Report report = view.make(profile, query, job);
    report.view = view.name;
    keep_top_rows(report, query.top.value_or(SIZE_MAX));
    const std::vector<std::string> warnings = profile.session().warnings();
    report.notes.insert(report.notes.begin(), warnings.begin(), warnings.end());
    return report;
}

} // namespace memsample
