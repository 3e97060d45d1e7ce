#include "compare/diff_report.hpp"
#include "export/exports.hpp"
#include "report/dump.hpp"
#include "store/join/join.hpp"
#include "support/long_sessions.hpp"
#include "support/rank_files.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

using Work = std::function<void(const Job&)>;

/// Returns how far it got.
double expect_only_forward(const std::string& name, const Work& work) {
    std::vector<double> fractions{0};
    work({{}, [&](double fraction) { fractions.push_back(fraction); }});
    EXPECT_TRUE(std::ranges::is_sorted(fractions)) << name << ": " << testing::PrintToString(fractions);
    EXPECT_LE(fractions.back(), 1) << name;
    return fractions.back();
}

void expect_all_work_goes_forward(const std::filesystem::path& path) {
    const auto open = [](const std::vector<RunFile>& files, const Job& job) {
        return std::make_shared<const Profile>(open_run(files, job), job);
    };
    const std::vector<RunFile> files = files_of_one_run({path}, {});
    expect_only_forward("opening", [&](const Job& job) { open(files, job); });

    // Each gets a profile of its own, which has not found the phases yet.
    std::ostringstream out;
    for (const View& view : all_views()) {
        const double reached = expect_only_forward(std::string(view.name),
                                                   [&](const Job& job) { run_view(view, *open(files, {}), {}, job); });
        if (view.name == "summary" || view.name == "code" || view.name == "heatmap" || view.name == "reuse") {
            EXPECT_GT(reached, 0.5) << view.name;
        }
    }
    expect_only_forward("a phase", [&](const Job& job) {
        const auto profile = open(files, {});
        Query query{{.function = "*"}};
        query.selection.phase = phases_of(*open(files, {}), {}).names.empty() ? std::nullopt : std::optional(1U);
        const Job rest = resolve_selection(query.selection, *profile, job);
        run_view(find_view("objects"), *profile, query, rest);
    });
    const Selection early{.time = Range{0, 5 * millisecond}};
    expect_only_forward("pprof", [&](const Job& job) { write_pprof(out, *open(files, {}), {}, job); });
    expect_only_forward("folded",
                        [&](const Job& job) { write_folded(out, *open(files, {}), {}, FoldedView::code, job); });
    expect_only_forward("perfetto", [&](const Job& job) { write_perfetto(out, *open(files, {}), {}, false, job); });
    expect_only_forward("paraver", [&](const Job& job) {
        write_paraver({out, out, out}, *open(files, {}), early, job);
    });
    const CostQuestion question{.kinds = {CostKind::function, CostKind::field, CostKind::cache}};
    EXPECT_GT(
        expect_only_forward("diff", [&](const Job& job) { diff_sessions({path}, {path}, question, {}, open, job); }),
        0.8);
}

TEST(Progress, OnlyGoesForwardOnSamples) {
    SessionBuilder builder;
    write_long_samples(builder, 200'000);
    builder.finish();
    expect_all_work_goes_forward(builder.path());
}

TEST(Progress, OnlyGoesForwardOnATrace) {
    SessionBuilder builder;
    write_long_trace(builder, 2, 140'000);
    builder.finish();
    expect_all_work_goes_forward(builder.path());
}

TEST(Progress, OnlyGoesForwardOnAFolderOfRanks) {
    const TempDir folder;
    for (std::uint32_t rank = 0; rank < 5; ++rank) {
        RankFile{.rank = rank, .ranks = 5, .work = {{"a", 30'000}, {"b", 10'000}}}.write(folder.path());
    }
    expect_all_work_goes_forward(folder.path());
}

} // namespace
} // namespace memsample::test
