// The causes that are found in the corpus. Its times and speed-ups are for the benchmark.

#include "end_to_end/agent_fixture.hpp"
#include "support/corpus.hpp"

namespace memsample::test {
namespace {

class Corpus : public AgentTest, public testing::WithParamInterface<CorpusProgram> {
protected:
    /// Without the findings about the recording, which depend on the machine's load.
    Words kinds_in(bool is_fixed, const Words& options) {
        EXPECT_EQ(record(GetParam().command(is_fixed), options).status, 0);
        summary = view("summary");
        Words kinds;
        for (const Json& finding : summary["findings"]) {
            if (!finding["remedy"].is_null()) {
                kinds.push_back(finding["kind"]);
            }
        }
        return kinds;
    }

    Json summary;
};

TEST_P(Corpus, GetsItsFindingUntilItIsMended) {
    const CorpusProgram& own = GetParam();
    if (const std::string obstacle = own.obstacle(); !obstacle.empty()) {
        GTEST_SKIP() << obstacle;
    }
    own.build_in(folder.path());
    const Words kinds = kinds_in(false, {"--reuse"});
    if (own.kind.empty()) {
        EXPECT_EQ(kinds, Words{}) << summary["findings"];
        EXPECT_NE(summary["memory_bound"], "yes");
        return;
    }
    ASSERT_THAT(kinds, testing::Contains(own.kind)) << summary["memory_bound_evidence"];
    // Threads that spin wait for each other, and not for memory.
    EXPECT_EQ(summary["memory_bound"] == "no", own.kind == "waiting");
    // On a busy machine one thread is often put aside, and the other then spins however even their work is.
    if (own.kind != "waiting") {
        EXPECT_THAT(kinds_in(true, {"--reuse"}), testing::Not(testing::Contains(own.kind))) << summary["findings"];
    }
}

using SparselySampledCorpus = AgentTest;

/// Few of its samples have an address where the sum's chain holds the loop up, so bursts must show the columns.
TEST_F(SparselySampledCorpus, AProductInL2IsStillAColumnWalk) {
    const std::vector<CorpusProgram> corpus = read_corpus();
    const CorpusProgram& product = *std::ranges::find(corpus, "product_in_l2", &CorpusProgram::name);
    if (const std::string obstacle = product.obstacle(); !obstacle.empty()) {
        GTEST_SKIP() << obstacle;
    }
    product.build_in(folder.path());
    ASSERT_EQ(record(product.command(false), {"--reuse", "-F", "400"}).status, 0);
    EXPECT_THAT(view("summary")["findings"].dump(), HasSubstr("column-walk"));
}

INSTANTIATE_TEST_SUITE_P(, Corpus, testing::ValuesIn(read_corpus()), [](const auto& own) { return own.param.name; });

} // namespace
} // namespace memsample::test
