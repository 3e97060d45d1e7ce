#pragma once

#include "analysis/breakdown.hpp"
#include "locality/machine.hpp"
#include "report/code_listing.hpp"
#include "report/writers.hpp"

#include <span>

namespace memsample {

/// Folders that held sources when the program was built, and where they are now.
using SourceMap = std::vector<std::pair<std::filesystem::path, std::filesystem::path>>;

struct Query {
    Selection selection;
    std::vector<Key> by; ///< empty for the view's default
    std::optional<std::size_t> top;
    SourceMap source_map;
    ChosenCache cache;       ///< to predict misses for, in place of the machine's
    bool is_verbose = false; ///< The first screen then has all findings, and the notes on method.
    double tolerance = 0;    ///< within which the call tree merges subtrees
    CodeLister list_code;    ///< Without it, the assembly view has only the offsets with samples.
};

struct View {
    std::string_view name;
    std::string_view purpose;
    Report (*make)(const Profile&, const Query&, const Job&);
    /// Draws the view in a terminal, where its table would not do. May be null.
    void (*draw)(std::ostream&, const Profile&, const Query&, const Terminal&, const Job&) = nullptr;
    bool takes_keys = false;
    bool is_ranked = false; ///< its first rows matter most, so text shows only those
};

std::span<const View> all_views();
/// Throws, listing the views, if there is none by that name.
const View& find_view(std::string_view name);

/// The view's report, with the session's own notes and warnings, and cut to `query.top` rows.
Report run_view(const View& view, const Profile& profile, const Query& query, const Job& job);

Report summary_view(const Profile& profile, const Query& query, const Job& job);
/// The summary without its verdict and findings, which need every row. Of a trace, it reads none.
Report totals_view(const Profile& profile, const Query& query, const Job& job);
Report code_view(const Profile& profile, const Query& query, const Job& job);
Report loops_view(const Profile& profile, const Query& query, const Job& job);
Report objects_view(const Profile& profile, const Query& query, const Job& job);
Report fields_view(const Profile& profile, const Query& query, const Job& job);
Report heap_view(const Profile& profile, const Query& query, const Job& job);
Report sharing_view(const Profile& profile, const Query& query, const Job& job);
Report heatmap_view(const Profile& profile, const Query& query, const Job& job);
Report levels_view(const Profile& profile, const Query& query, const Job& job);
Report phases_view(const Profile& profile, const Query& query, const Job& job);
Report reuse_view(const Profile& profile, const Query& query, const Job& job);
Report calls_view(const Profile& profile, const Query& query, const Job& job);
Report source_view(const Profile& profile, const Query& query, const Job& job);
Report assembly_view(const Profile& profile, const Query& query, const Job& job);
Report pattern_view(const Profile& profile, const Query& query, const Job& job);
Report processes_view(const Profile& profile, const Query& query, const Job& job);
Report mappings_view(const Profile& profile, const Query& query, const Job& job);
Report ranks_view(const Profile& profile, const Query& query, const Job& job);
Report messages_view(const Profile& profile, const Query& query, const Job& job);
Report overhead_view(const Profile& profile, const Query& query, const Job& job);
Report try_view(const Profile& profile, const Query& query, const Job& job);

void draw_heatmap(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                  const Job& job);
void draw_pattern(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                  const Job& job);
void draw_assembly(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                   const Job& job);
/// One screen that says where to look first.
void draw_overview(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                   const Job& job);

} // namespace memsample
