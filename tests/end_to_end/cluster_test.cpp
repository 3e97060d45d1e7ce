#include "end_to_end/agent_fixture.hpp"
#include "support/mpi_jobs.hpp"

#include "store/join/run_files.hpp"

#include <list>

namespace memsample::test {
namespace {

using Cluster = RecordTest;
using TracedCluster = AgentTest;

class OpenMpi : public RecordTest {
protected:
    void SetUp() override {
        if (!fs::exists(stencil) || !is_installed("mpirun.openmpi")) {
            GTEST_SKIP() << "Open MPI is not installed";
        }
        RecordTest::SetUp();
    }

    Result on_four_ranks(const Words& command) const {
        return run(Words{"mpirun.openmpi"} + open_mpi_on_this_machine() + Words{"-n", "4"} + command, {folder.path()});
    }

    std::string stencil = built("tests/workloads/stencil");
};

TEST_F(OpenMpi, TheOddRankIsFlaggedAndEveryCallIsThere) {
    constexpr int steps = 150;
    session = folder / "run/%r.msample";
    const Result result = on_four_ranks(record_command({stencil, std::to_string(steps), "2"}, {"--mpi"}));
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, on_four_ranks({stencil, "1", "2"}).out);

    session = folder / "run";
    const Json ranks = view("ranks")["rows"];
    ASSERT_EQ(ranks.size(), 4U);
    for (const Json& rank : ranks) {
        EXPECT_EQ(rank["outlier"], rank["rank"] == 2) << ranks.dump(1);
    }
    EXPECT_THAT(ranks[0]["difference"].dump(), HasSubstr("sweep_columns"));
    EXPECT_THAT(view("summary")["findings"].dump(), HasSubstr("Rank 2 is unlike the others"));
    EXPECT_TRUE(view("code", {"--rank", "0-1,3", "--function", "sweep_columns"})["rows"].empty());

    const Json calls = view("messages", {"--rank", "1"});
    EXPECT_EQ(calls["rows"].size(), 3U);
    for (const auto& [kind, peer, bytes, buffer] : std::vector<std::tuple<std::string, Json, int, std::string>>{
             {"send", 2, 4096, "next"}, {"receive", 0, 4096, "halo"}, {"collective", nullptr, 8, "stack"}}) {
        const Json row = row_with(calls, "kind", kind);
        EXPECT_EQ(row["calls"], steps);
        EXPECT_EQ(row["peer"], peer);
        EXPECT_EQ(row["bytes"], steps * bytes);
        EXPECT_THAT(row["buffer"].dump(), HasSubstr(buffer));
        EXPECT_EQ(row["function"], "main");
    }
    EXPECT_EQ(split(trim(memsample({"dump", session, "--messages"}).out), '\n').size(), 1U + 4 * 3 * steps);
}

TEST_F(OpenMpi, OnlyTheChosenRanksAreRecorded) {
    session = folder / "run/%r.msample";
    ASSERT_EQ(on_four_ranks(record_command({stencil, "5", "2"}, {"--ranks", "0,3"})).status, 0);
    EXPECT_THAT(sessions_in(folder / "run"), testing::ElementsAre(folder / "run/0.msample", folder / "run/3.msample"));
    session = folder / "run";
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("Of 4 ranks, there are files for 0,3"));
}

TEST_F(Cluster, FourRanksOfEachLauncherRecordInOneFolder) {
    for (const std::string variable : {"PMI_RANK", "SLURM_PROCID"}) {
        session = folder / (variable + "/%r.msample");
        std::list<Subprocess> ranks;
        for (int rank = 0; rank < 4; ++rank) {
            ranks.emplace_back(record_command({kernels, "0.2", "small"}),
                               Launch{folder.path(), {variable + "=" + std::to_string(rank)}});
        }
        std::uint64_t in_files = 0;
        for (int rank = 0; Subprocess & recorder : ranks) {
            ASSERT_EQ(recorder.wait().status, 0);
            session = folder / (variable + "/" + std::to_string(rank) + ".msample");
            EXPECT_EQ(view("summary")["rank"], rank++);
            in_files += samples();
        }
        session = folder / variable;
        EXPECT_GT(in_files, 0U);
        EXPECT_EQ(samples(), in_files);
        EXPECT_EQ(view("processes", {"--by", "rank"})["rows"].size(), 4U);
    }
}

TEST_F(TracedCluster, JoinedTracesAndHeapsKeepTheirAnswers) {
    for (const std::string rank : {"0", "1"}) {
        session = folder / "run/%r.msample";
        ASSERT_EQ(record({"sort", "-r", source(rank == "0" ? "README.md" : "dev")}, {"--trace", "--heap", "all"},
                         {"PMI_RANK=" + rank})
                      .status,
                  0);
    }
    const auto answers = [&](const Words& options) {
        return std::tuple(memsample(Words{"dump", session, "--format", "din"} + options).out,
                          rows_of(view("reuse", options)), view("code", options)["rows"][0]["samples"].get<double>(),
                          view("heap", options)["rows"][0]["peak_bytes"].get<double>());
    };
    session = folder / "run/1.msample";
    const auto alone = answers({});
    EXPECT_NE(std::get<0>(alone), "");
    session = folder / "run";
    EXPECT_TRUE(answers({"--rank", "1"}) == alone);
}

} // namespace
} // namespace memsample::test
