// The model and the first screen, on recorded programs.

#include "end_to_end/agent_fixture.hpp"
#include "support/cachegrind.hpp"
#include "support/corpus.hpp"

namespace memsample::test {
namespace {

class Diagnoses : public AgentTest {
protected:
    /// Returns its command.
    Words corpus_program(const std::string& name) const {
        const std::vector<CorpusProgram> corpus = read_corpus();
        const CorpusProgram& own = *std::ranges::find(corpus, name, &CorpusProgram::name);
        own.build_in(folder.path());
        return own.command(false);
    }
    Json finding(const std::string& kind) const {
        const Json summary = view("summary");
        for (const Json& own : summary["findings"]) {
            if (own["kind"] == kind) {
                return own;
            }
        }
        throw Error("there is no finding of the kind {}: {}", kind, summary["findings"].dump());
    }

    std::string grid = built("tests/workloads/grid");
};

TEST_F(Diagnoses, TheFirstScreenIsShortAndGivesEachShareOneValue) {
    record({built("bin/memsample-demo")}, {"--reuse"});
    const Json walk = finding("column-walk");
    EXPECT_EQ(walk["function"], "sum_columns()");
    EXPECT_EQ(walk["object"], "image");
    EXPECT_LT(walk["speedup_low"], walk["speedup"]);
    EXPECT_LT(walk["speedup"], walk["speedup_high"]);
    const Json loop = row_with(view("loops"), "function", "sum_columns()");
    EXPECT_EQ((Json{loop["line"], loop["share"]}), (Json{walk["line"], walk["share"]}));
    EXPECT_GT(loop["l1_miss_ratio"], 0.95);
    EXPECT_LE(loop["line_use"], 0.26);
    EXPECT_GT(loop["bytes_per_s"], 0);

    const std::string screen = memsample({"report", session}).out;
    const Words lines = split(screen, '\n');
    EXPECT_LE(lines.size(), 44U) << screen;
    EXPECT_LE(std::ranges::max(lines, {}, &std::string::size).size(), 100U) << screen;
    EXPECT_THAT(screen, testing::Not(HasSubstr("Source timer")));
    EXPECT_THAT(memsample({"report", session, "--verbose"}).out, HasSubstr("Source timer"));
}

TEST_F(Diagnoses, StridesAloneGiveThePitchToPadTo) {
    record(corpus_program("pitch"));
    EXPECT_THAT(finding("conflict")["remedy"].get<std::string>(), HasSubstr("4,160 bytes (1,040 elements)"));
    record(corpus_program("passes"));
    EXPECT_THAT(finding("bandwidth")["text"].get<std::string>(), HasSubstr("GB/s"));
    record(corpus_program("list_small"));
    EXPECT_THAT(memsample({"report", session}).out, HasSubstr("--reuse` would tell more"));
}

TEST_F(Diagnoses, ATraceGivesMissesByCause) {
    record({grid, "columns"}, {"--trace"});
    // It reads 256 columns of 512 ints, whose rows lie 16 KiB apart. That is 8,192 lines.
    const Json walk = row_with(view("code"), "function", "walk");
    EXPECT_EQ(walk["accesses"], 131'072);
    EXPECT_EQ(walk["l1_misses"], 131'072);
    EXPECT_EQ(walk["line_use"], 4.0 / 64);
    EXPECT_EQ(walk["split_accesses"], 0);
    const Json chosen = row_with(view("code", {"--cache", "64K:8"}), "function", "walk");
    EXPECT_EQ((Json{chosen["misses"], chosen["cold_misses"], chosen["conflict_misses"], chosen["capacity_misses"]}),
              (Json{131'072, 8192, 131'072 - 8192, 0}));
    EXPECT_EQ(row_with(view("code", {"--cache", "64K:full"}), "function", "walk")["misses"], 8192);
}

TEST_F(Diagnoses, TheGateOfMissesCatchesAConflict) {
    record({grid, "rows"}, {"--trace"});
    fs::rename(session, folder / "rows.msample");
    record({grid, "columns"}, {"--trace"});
    const Words gate{"diff", "rows.msample", session, "--metric", "misses", "--fail-above", "2", "--cache"};
    EXPECT_EQ(memsample(gate + Words{"1M"}).status, 3);
    EXPECT_EQ(memsample(gate + Words{"1M:full"}).status, 0);
}

TEST_F(Diagnoses, MissesInSetsAreThoseOfCachegrind) {
    if (!is_installed("valgrind")) {
        GTEST_SKIP() << "valgrind is not installed";
    }
    shell("seq 40000 | sed -E 's/(.*)(.)(.)/\\3\\2\\1/' > numbers");
    const Words command{"gzip", "-9kf", "numbers"};
    record(command, {"--trace"});
    double misses = 0;
    for (const Json& row : rows_of(view("code", {"--by", "module", "--cache", "16K:4"}))) {
        misses += row["misses"].get<double>();
    }
    const DataCounts theirs = cachegrind_data_counts(command, 16 * kib, {folder.path()}, 4);
    EXPECT_NEAR(misses / (theirs.accesses * theirs.miss_ratio), 1, 0.02);
}

TEST_F(Diagnoses, BurstsCountAFillOfFreshMemoryWhateverFollowsIt) {
    record({grid, "fill"}, {"--reuse", "--burst-every", "2ms"});
    const Json fill = row_with(view("code", {"--by", "function", "--cache", "64M"}), "function", "fill");
    EXPECT_NEAR(fill["accesses"].get<double>() / (64 << 20), 1, 0.25);
    // It sweeps through 256 MiB, which is far beyond what a burst sees.
    EXPECT_NEAR(fill["misses"].get<double>() / ratio(256 * mib, line_bytes), 1, 0.35);
}

TEST_F(Diagnoses, ACalibrationIsStoredInLaterSessions) {
    const Words cache_folder{"XDG_CACHE_HOME=" + folder.path().string()};
    const Json measured = Json::parse(memsample({"calibrate", "--format", "json"}, cache_folder).out);
    EXPECT_GT(measured["ram_latency_ns"], measured["l2_latency_ns"]);
    EXPECT_GT(measured["l2_bytes_per_s"], measured["ram_bytes_per_s"]);
    record(corpus_program("pitch"), {}, cache_folder);
    EXPECT_THAT(memsample({"report", session, "-v"}).out, testing::Not(HasSubstr("typical")));
    write_file(measured["file"].get<std::string>(), "damaged");
    record({"./pitch"}, {}, cache_folder);
    EXPECT_THAT(memsample({"report", session, "-v"}).out, HasSubstr("typical"));
}

} // namespace
} // namespace memsample::test
