// The agent's code and data go by one name of their own, and never by one that could be the program's.

#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

class OwnCode : public AgentTest {
protected:
    void record_churn(const std::string& rounds, const Words& options) const {
        write_file(folder / "churn.c", "#include <stdlib.h>\nint main(int count, char** words) {\n"
                                       "for (long left = atol(words[1]); left > 0; --left) {\n"
                                       "void* volatile block = malloc(24 + left % 8); free(block); } }\n");
        shell("test -e churn || cc -O1 -g churn.c -o churn");
        ASSERT_EQ(record({"./churn", rounds}, options).status, 0);
    }

    /// The dump has every sample's module, callers and object, and the views add the findings and the mappings.
    void expect_no_sign_of_agent(const Words& options = {}) const {
        std::string all = memsample(Words{"dump", session} + options).out;
        for (const char* const name : {"summary", "code", "objects", "mappings", "heap"}) {
            all += memsample(Words{"report", session, "--view", name, "--format", "json"} + options).out;
        }
        EXPECT_THAT(all, HasSubstr("churn.c"));
        for (const char* const sign : {"libmemsample", "memsample-channel", "libZy", "[anonymous code]"}) {
            const std::size_t at = all.find(sign);
            EXPECT_EQ(at, std::string::npos) << all.substr(at - std::min<std::size_t>(at, 200), 400);
        }
    }

    double share_of(const std::string& module) const {
        double share = 0;
        for (const Json code = view("code", {"--source", "timer"}); const Json& row : code["rows"]) {
            share += row["module"] == module ? row["share"].get<double>() : 0;
        }
        return share;
    }
};

TEST_F(OwnCode, ItsTimeIsItsOwnEvenInTheClock) {
    // The program never reads the clock, and the agent does for each block.
    record_churn("200000", {"--heap", "all", "-F", "10000"});
    expect_no_sign_of_agent();
    EXPECT_GT(share_of("[memsample]"), 0.3);
    EXPECT_LT(share_of("[vdso]"), 0.02);
}

TEST_F(OwnCode, ItIsNoCaller) {
    record_churn("20000000", {"-g"});
    expect_no_sign_of_agent();
    const Json callers = view("code", {"--by", "function,caller"});
    EXPECT_TRUE(row_with(callers, "caller", "[memsample]").is_null()) << callers["rows"];
    EXPECT_EQ(row_with(callers, "label", "malloc")["caller"], "main");
}

TEST_F(OwnCode, ItsPagesAreNotThePrograms) {
    record_churn("3000000", {"--source", "faults", "--reuse", "--burst-every", "2ms"});
    expect_no_sign_of_agent({"--source", "faults"});
}

TEST_F(OwnCode, TheTracerIsNotTheProgram) {
    record_churn("10000000", {"--reuse", "--burst-every", "2ms"});
    expect_no_sign_of_agent({"--source", "timer"});
    expect_no_sign_of_agent({"--source", "bursts"});
    record_churn("300", {"--trace"});
    expect_no_sign_of_agent();
}

} // namespace
} // namespace memsample::test
