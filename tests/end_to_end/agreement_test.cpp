#include "end_to_end/agent_fixture.hpp"
#include "support/mpi_jobs.hpp"
#include "support/number_list.hpp"

#include <csignal>
#include <fstream>
#include <set>

namespace memsample::test {
namespace {

/// As tests/workloads/mpi/job.c has it.
constexpr double loads_an_iteration = 1 << 19;

class MpiJob : public AgentTest {
protected:
    explicit MpiJob(MpiKit used = MpiKit::open_mpi()) : kit(std::move(used)) {}

    void SetUp() override {
        if (!kit.is_installed()) {
            GTEST_SKIP() << kit.name << " is not installed; ./dev test installs it";
        }
        AgentTest::SetUp();
    }

    Words recorded(const Words& command, const Words& options) {
        session = folder / "run/%r.msample";
        Words whole = record_command(command, Words{"-F", "8000", "--mpi"} + options);
        session = folder / "run";
        return whole;
    }

    /// Returns the job's output.
    std::string record_job(int ranks, const Words& command, const Words& options) {
        fs::remove_all(folder / "run");
        const Result result = run(kit.on_ranks(ranks, recorded(command, options)), {folder.path()});
        EXPECT_EQ(result.status, 0) << result.err;
        return result.out;
    }

    /// The rows of the first agreed window, by the rank that kept it.
    std::map<int, Json> first_window() const {
        const Json ranks = view("ranks");
        std::map<int, Json> rows;
        for (const Json& row : ranks.value("agreed", Json::array())) {
            if (row["window"] == ranks["agreed"][0]["window"]) {
                rows[row["rank"]] = row;
            }
        }
        return rows;
    }

    /// The job sends as many bytes as the number of its iteration, and only the calls in windows are stored singly.
    std::set<int> iterations_with_single_sends(int rank) const {
        std::set<int> iterations;
        for (const std::string& line :
             split(memsample({"dump", session, "--messages", "--rank", std::to_string(rank)}).out, '\n')) {
            if (const Words cells = split(line, ',');
                cells.size() > 8 && cells[6] == "receive" && cells.back() == "1") {
                iterations.insert(std::stoi(cells[8]));
            }
        }
        return iterations;
    }

    /// Expects that the window is for `ranks` ranks, and that the program's own iterations in it are the same in all.
    void expect_one_window(const std::map<int, Json>& window, std::size_t ranks) const {
        ASSERT_FALSE(window.empty());
        std::size_t covered = 0;
        const Json& first = window.begin()->second;
        for (const auto& [rank, row] : window) {
            covered += parse_number_list(row["ranks"].get<std::string>()).size();
            EXPECT_EQ(row["first_iteration"], first["first_iteration"]);
            EXPECT_EQ(row["iterations"], first["iterations"]);
        }
        EXPECT_EQ(covered, ranks);
    }

    /// The estimated loads of a function, in whole passes over the job's cells.
    double sweeps_in(const std::string& function, const Words& options) const {
        const Json code = view("code", options);
        EXPECT_EQ(code["source"], "trace");
        return row_with(code, "function", function)["amount"].get<double>() / loads_an_iteration;
    }

    /// Its cells hold 0 to 6 in turn.
    static std::string job_output(int iterations, int ranks_in_sum) {
        std::int64_t sum = 0;
        for (int cell = 0; cell < 1 << 19; ++cell) {
            sum += cell % 7;
        }
        return fmt::format("{}\n", sum * iterations * ranks_in_sum);
    }

    void expect_sizes(const std::string& suffix) const {
        for (const std::int64_t rank : {0, 1, 2}) {
            const Json calls = view("messages", {"--rank", std::to_string(rank)});
            const auto bytes_of = [&](const std::string& name) {
                return row_with(calls, "call", name + suffix)["bytes"];
            };
            const std::int64_t own = rank + 1;
            for (const char* const name : {"MPI_Gatherv", "MPI_Scatterv", "MPI_Allgatherv", "MPI_Reduce_scatter"}) {
                EXPECT_EQ(bytes_of(name), 4 * own) << name << " of rank " << rank;
            }
            EXPECT_EQ(bytes_of("MPI_Alltoallv"), 3 * 4 * own);
            EXPECT_EQ(bytes_of("MPI_Alltoallw"), (1 + 2 + 8) * own);
            EXPECT_EQ(bytes_of("MPI_Ialltoallv"), 4 * (3 * rank + 6));
            if (rank != 1) {
                EXPECT_EQ(bytes_of(rank == 0 ? "MPI_Send" : "MPI_Recv"), 20);
                EXPECT_EQ(row_with(calls, "kind", rank == 0 ? "send" : "receive")["peer"], 2 - rank);
            }
        }
    }

    void expect_fortran_to_agree() {
        if (!is_installed("gfortran")) {
            GTEST_SKIP() << "gfortran is not installed";
        }
        EXPECT_EQ(record_job(2, {kit.build("job.f90", folder.path())}, agreeing), "720000000.\n");
        expect_one_window(first_window(), 2);
        const Json calls = view("messages", {"--rank", "0"});
        EXPECT_EQ(row_with(calls, "call", "MPI_Allreduce")["calls"], 300);
        EXPECT_EQ(row_with(calls, "call", "MPI_Alltoallv")["bytes"], 12);
    }

    MpiKit kit;
    const Words agreeing{"--representative", "--agree"};
    const Words tracing = agreeing + Words{"--trace"};
};

class MpichJob : public MpiJob {
protected:
    MpichJob() : MpiJob(MpiKit::mpich()) {}
};

using AgreeOption = CliTest;

TEST_F(AgreeOption, IsRefusedWithoutEveryRankOrItsCompanions) {
    const auto refusal = [&](const Words& options) {
        const Result result = memsample(Words{"record", "--agree"} + options + Words{"true"}, {"PMI_RANK=1"});
        EXPECT_NE(result.status, 0);
        return result.err;
    };
    EXPECT_THAT(refusal({"--mpi", "--representative", "--ranks", "0"}), HasSubstr("can't go with --ranks"));
    EXPECT_THAT(refusal({"--mpi"}), HasSubstr("needs --mpi and --representative"));
    EXPECT_THAT(refusal({"--representative"}), HasSubstr("needs --mpi and --representative"));
}

TEST_F(MpiJob, EightRanksTraceTheSameIterationsAndKeepTheOddOne) {
    constexpr int iterations = 700;
    EXPECT_EQ(record_job(8, {kit.build("job.c", folder.path()), "ring", std::to_string(iterations), "5"}, tracing),
              job_output(iterations, 8));
    const std::map<int, Json> window = first_window();
    expect_one_window(window, 8);
    ASSERT_TRUE(window.contains(5));
    EXPECT_EQ(window.at(5)["ranks"], "5");
    EXPECT_LE(window.size(), 4U);
    for (const auto& [rank, row] : window) {
        const std::set<int> seen = iterations_with_single_sends(rank);
        for (int later = 0; later < row["iterations"]; ++later) {
            EXPECT_TRUE(seen.contains(row["first_iteration"].get<int>() + later)) << row;
        }
    }

    // The ranks that were not traced count all the same.
    EXPECT_NEAR(sweeps_in("add_up", {}) / iterations, 7, 1.4);
    EXPECT_NEAR(sweeps_in("add_strided", {}) / iterations, 1, 0.2);
    EXPECT_NEAR(sweeps_in("add_strided", {"--rank", "5"}) / iterations, 1, 0.2);
    // A pass in order misses a small cache once in a line's 8 loads, and a strided one at every load.
    const Json curve = view("reuse", {"--function", "add_*"});
    EXPECT_NEAR(curve["rows"][4]["miss_ratio"].get<double>(), (7.0 / 8 + 1) / 8, 0.04) << curve["rows"][4];
    EXPECT_THAT(curve["notes"].dump(), HasSubstr("count once for each selected rank"));

    const Json ranks = view("ranks");
    ASSERT_EQ(ranks["rows"].size(), 8U);
    EXPECT_EQ(view("processes", {"--by", "rank"})["rows"].size(), 8U);
    for (const Json& row : ranks["rows"]) {
        const std::string rank = row["rank"].dump();
        EXPECT_EQ(row_with(view("messages", {"--rank", rank}), "kind", "send")["bytes"],
                  iterations * (iterations + 1) / 2);
        const std::string leaders = row["kept_by"];
        if (leaders == rank) {
            EXPECT_NEAR(sweeps_in("add_", {"--rank", rank}) / iterations, 1, 0.2);
        } else if (!std::ranges::binary_search(parse_number_list(leaders), row["rank"].get<std::uint32_t>())) {
            const Json code = view("code", {"--rank", rank});
            EXPECT_EQ(code["source"], "timer");
            EXPECT_THAT(code["notes"].dump(), HasSubstr(" " + leaders + " instead"));
        }
    }
}

TEST_F(MpiJob, EachPhaseHasItsWindowAndItsWeight) {
    EXPECT_EQ(record_job(2, {kit.build("job.c", folder.path()), "phases", "3000", "-1"}, tracing), job_output(3000, 2));
    EXPECT_NEAR(sweeps_in("add_up", {}), 3000, 900);
    EXPECT_NEAR(sweeps_in("add_strided", {}), 3000, 900);
}

TEST_F(MpiJob, OfIrregularIterationsOnlyStripsAreKept) {
    EXPECT_EQ(record_job(2, {kit.build("job.c", folder.path()), "gather", "600", "1"}, tracing), job_output(600, 2));
    expect_one_window(first_window(), 2);
    EXPECT_NEAR(sweeps_in("add_scattered", {}), 600, 120);
    for (const Json window = view("phases"); const Json& row : window["windows"]) {
        EXPECT_EQ(row["samples"] < loads_an_iteration, row["rank"] == 1) << row;
    }
}

TEST_F(MpiJob, WithoutATraceTheWindowsAreOfSamples) {
    EXPECT_EQ(record_job(4, {kit.build("job.c", folder.path()), "ring", "800", "2"}, agreeing), job_output(800, 4));
    const std::map<int, Json> window = first_window();
    expect_one_window(window, 4);
    ASSERT_TRUE(window.contains(2));
    const Json kept = view("phases")["windows"];
    ASSERT_GE(kept.size(), window.size());
    EXPECT_EQ(kept[0]["first_iteration"], window.at(2)["first_iteration"]);
    EXPECT_GT(kept[0]["samples"], 0);
}

TEST_F(MpiJob, JobsOfOtherShapesAgreeToo) {
    const std::string job = kit.build("job.c", folder.path());
    struct Shape {
        std::string style;
        int ranks;
        int ranks_in_sum;
        std::size_t working_ranks;
    };
    for (const Shape& shape : std::vector<Shape>{
             {"chain", 3, 1, 3}, {"spare", 5, 2, 4}, {"threads", 2, 2, 2}, {"callback", 2, 2, 2}, {"ring", 1, 1, 1}}) {
        SCOPED_TRACE(shape.style);
        const int iterations = shape.ranks < 3 ? 1500 : 800;
        EXPECT_EQ(record_job(shape.ranks, {job, shape.style, std::to_string(iterations), "1"}, tracing),
                  job_output(iterations, shape.ranks_in_sum));
        expect_one_window(first_window(), shape.working_ranks);
    }
}

TEST_F(MpiJob, AJobThatEndsAtOnceSaysThatItHasNoWindow) {
    EXPECT_EQ(record_job(3, {kit.build("job.c", folder.path()), "ring", "0", "1"}, tracing), "0\n");
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("agreed on no window"));
}

TEST_F(MpiJob, TheOthersAgreeWhenARanksRecorderIsKilled) {
    // The launcher would end the job if its own child died, so a shell stands between them, and outlives the rank.
    const Words command = recorded({kit.build("job.c", folder.path()), "ring", "600", "2", "go"}, tracing);
    Subprocess job(kit.on_ranks(4, Words{"sh", "-c", R"("$@" | cat)", "sh"} + command), {folder.path()});
    pid_t recorder = 0;
    ASSERT_TRUE(eventually([&] { return static_cast<bool>(std::ifstream(folder / "go.0") >> recorder); }));
    ASSERT_EQ(::kill(recorder, SIGKILL), 0);
    std::ofstream(folder / "go").flush();
    const Result result = job.wait();
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out, job_output(600, 4));
    const std::map<int, Json> window = first_window();
    EXPECT_TRUE(window.contains(2));
    EXPECT_FALSE(window.contains(0));
    EXPECT_THAT(view("ranks")["notes"].dump(), HasSubstr("0.msample: The file is incomplete"));
}

TEST_F(MpiJob, ARankTakesPartIfItsRecorderDiedBeforeItStarted) {
    const std::string script = R"(
        [ "$OMPI_COMM_WORLD_RANK" != 1 ] || { kill -KILL $PPID; while kill -0 $PPID; do :; done; } 2>/dev/null
        exec "$0" ring 20 0)";
    const std::string job = kit.build("job.c", folder.path());
    for (const Words& options : {agreeing, tracing}) {
        const Words command = recorded({"sh", "-c", script, job}, options);
        const Result result = run(kit.on_ranks(2, Words{"sh", "-c", R"("$@" | cat)", "sh"} + command), {folder.path()});
        EXPECT_EQ(result.status, 0) << result.err;
        EXPECT_EQ(result.out, job_output(20, 2));
    }
}

TEST_F(MpiJob, FortranAgrees) {
    expect_fortran_to_agree();
}

TEST_F(MpichJob, FortranAgrees) {
    expect_fortran_to_agree();
}

TEST_F(MpiJob, CollectivesWithArraysOfCountsHaveTheirSizes) {
    record_job(3, {kit.build("sizes.c", folder.path())}, {});
    expect_sizes("");
}

TEST_F(MpichJob, CallsWithLargeCountsHaveTheirSizes) {
    record_job(3, {kit.build("sizes.c", folder.path())}, {});
    expect_sizes("");
    record_job(3, {kit.build("sizes.c", folder.path(), {"-DLARGE"})}, {});
    expect_sizes("_c");
    EXPECT_EQ(row_with(view("messages"), "call", "MPI_Bcast_c")["bytes"], 5'000'000'000);
}

TEST_F(MpichJob, Mpi4pyAgreesAndItsCallsAreThere) {
    const std::string script = R"(
from array import array
from mpi4py import MPI
world = MPI.COMM_WORLD
data = array('d', [1] * 100)
for iteration in range(200):
    sum(range(100000))
    world.Allreduce(MPI.IN_PLACE, data, MPI.MAX)
if world.rank == 0:
    print(sum(data)))";
    EXPECT_EQ(record_job(2, {built("mpich/bin/python3"), "-c", script}, agreeing), "100.0\n");
    expect_one_window(first_window(), 2);
    const Json calls = row_with(view("messages", {"--rank", "1"}), "call", "MPI_Allreduce_c");
    EXPECT_EQ(calls["calls"], 200);
    EXPECT_EQ(calls["bytes"], 200 * 800);
}

} // namespace
} // namespace memsample::test
