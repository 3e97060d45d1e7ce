// Names, callers and findings in generated code, and in the code of compilers other than C's.

#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using testing::AllOf;
using testing::Not;

class Languages : public RecordTest {
protected:
    void SetUp() override {
#ifndef __x86_64__
        GTEST_SKIP() << "machine code is read only on x86-64";
#endif
        RecordTest::SetUp();
    }

    /// The kind, text and remedy of each finding, a line each.
    std::string findings() const {
        std::string all;
        const Json summary = view("summary");
        EXPECT_EQ(summary["exit_status"], 0);
        for (const Json& finding : summary["findings"]) {
            all += fmt::format("{}: {} {}\n", finding["kind"].get<std::string>(), finding["text"].get<std::string>(),
                               finding["remedy"].dump());
        }
        return all;
    }

    static testing::Matcher<std::string> is_column_walk(const std::string& how) {
        return AllOf(HasSubstr("column-walk"), HasSubstr(how), Not(HasSubstr("follows links")));
    }

    /// The workload gives `second` twice the time of `first`.
    void expect_both_functions() const {
        const Json code = view("code");
        const Json first = row_with(code, "function", "first");
        const Json second = row_with(code, "function", "second");
        ASSERT_TRUE(first.is_object() && second.is_object()) << code;
        EXPECT_EQ(first["line"], 11);
        EXPECT_EQ(second["line"], 22);
        EXPECT_EQ(second["file"], "/src/script.txt");
        EXPECT_NEAR(first["share"].get<double>(), 1.0 / 3, 0.07);
        EXPECT_NEAR(second["share"].get<double>(), 2.0 / 3, 0.07);
    }

    std::string script = source("tests/workloads/languages/walks.js");
};

TEST_F(Languages, AJitDumpNamesCodeThatIsReplacedAndMoved) {
    shell(R"(cc -O2 "$src/languages/compiler.c" -o compiler)");
    for (const std::string timing : {"prompt", "late"}) {
        SCOPED_TRACE(timing);
        record({"./compiler", timing});
        expect_both_functions();
        EXPECT_THAT(findings(), Not(HasSubstr("unnamed-code")));
    }
}

TEST_F(Languages, AJitDumpIsFoundInOtherNamespaces) {
    const Words unshare{"unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c"};
    shell(R"(mkdir private; cc -O2 "$src/languages/compiler.c" -o compiler)");
    if (run(unshare + Words{"mount -t tmpfs none private"}, {folder.path()}).status != 0) {
        GTEST_SKIP() << "namespaces can't be made here";
    }
    record(unshare + Words{"mount -t tmpfs none private && cd private && ../compiler late"});
    expect_both_functions();
}

TEST_F(Languages, CodeFromAnUnknownRuntimeGetsGeneralAdvice) {
    record({behaviours, "jit"});
    EXPECT_THAT(findings(), AllOf(HasSubstr("unnamed-code"), HasSubstr("/tmp/perf-PID.map")));
}

TEST_F(Languages, NodeGetsLinesStridesAndLinks) {
    if (!is_installed("node")) {
        GTEST_SKIP() << "node is not installed";
    }
    record({"node", script, "columns"});
    EXPECT_THAT(findings(), AllOf(is_column_walk("24,000 bytes"), HasSubstr("--perf-prof")));

    record({"node", "--perf-prof", script, "columns"});
    EXPECT_THAT(findings(), AllOf(is_column_walk("24,000 bytes"), Not(HasSubstr("unnamed-code"))));
    const Json row = view("code", {"--object", view("objects")["rows"][0]["name"].get<std::string>()})["rows"][0];
    EXPECT_EQ(row["function"], "sumColumns");
    EXPECT_EQ(row["file"], script);
    EXPECT_EQ(row["line"], marked_line("languages/walks.js", "columns"));

    record({"node", "--perf-prof", script, "list"});
    EXPECT_THAT(findings(), HasSubstr("follows links"));
}

TEST_F(Languages, JavaGetsNamesStridesAndLinks) {
    if (!is_installed("javac")) {
        GTEST_SKIP() << "there is no JDK";
    }
    // In the C locale, Java 17 and 21 can't work in a folder that has an accent in its name.
    const Words utf8{"LC_ALL=C.UTF-8"};
    shell(R"(LC_ALL=C.UTF-8 javac -d . "$src/languages/Walks.java")");
    record({"java", "Walks", "flat"}, {}, utf8);
    EXPECT_THAT(findings(), AllOf(is_column_walk("16,000 bytes"), HasSubstr("-XX:+DumpPerfMapAtExit")));

    const Result named =
        record({"java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Walks", "rows"}, {}, utf8);
    fs::remove(fmt::format("/tmp/perf-{}.map", trim(named.out)));
    EXPECT_THAT(findings(), AllOf(is_column_walk("Walks.sumRows"), Not(HasSubstr("unnamed-code"))));

    record({"java", "Walks", "list"}, {}, utf8);
    EXPECT_THAT(findings(), HasSubstr("follows links"));
}

TEST_F(Languages, UnrolledLoopsInCStepByTheirElementsWithoutTypes) {
    for (const std::string compiler : {"gcc -O3 -funroll-loops", "clang -O2"}) {
        SCOPED_TRACE(compiler);
        if (!is_installed(split(compiler, ' ').front())) {
            GTEST_SKIP() << "there is no compiler for " << compiler;
        }
        shell(compiler + R"( "$src/languages/walks.c" -o walks)");
        record({"./walks", "records"});
        EXPECT_THAT(findings(),
                    AllOf(HasSubstr("steps 512 bytes at a time and uses only 8"), Not(HasSubstr("column"))));
        record({"./walks", "columns"});
        EXPECT_THAT(findings(), is_column_walk("16,448 bytes"));
        record({"./walks", "list"});
        EXPECT_THAT(findings(), HasSubstr("follows links"));
        record({"./walks", "gather"});
        EXPECT_THAT(findings(), AllOf(HasSubstr("sum_gathered"), Not(testing::ContainsRegex("links|column"))));
    }
}

TEST_F(Languages, AnUnrolledRustLoopMakesSparseUseOfItsStructs) {
    if (!is_installed("rustc")) {
        GTEST_SKIP() << "rustc is not installed";
    }
    shell(R"(rustc -O -g "$src/languages/accounts.rs")");
    record({"./accounts"});
    EXPECT_THAT(findings(), AllOf(HasSubstr("sparse-lines"), HasSubstr("steps 256 bytes"), HasSubstr("uses only 9 of"),
                                  Not(HasSubstr("column"))));
}

TEST_F(Languages, GoFunctionsWithoutAFrameHaveTheirCallers) {
    if (!is_installed("go")) {
        GTEST_SKIP() << "go is not installed";
    }
    // With -w there is no .debug_frame either.
    shell(R"(GOCACHE="$PWD/cache" go build -ldflags=-w -o leaf "$src/languages/leaf.go")");
    record({"./leaf"}, {"-g"});
    const std::map<std::string, std::string> callers{{"main.sum", "main.work"},
                                                     {"main.framed", "main.work"},
                                                     {"main.next", "main.framed"},
                                                     {"main.work", "main.main"}};
    for (const auto& [function, caller] : callers) {
        const Json rows = view("code", {"--by", "function,caller", "--function", function})["rows"];
        ASSERT_EQ(rows.size(), 1U) << rows;
        EXPECT_EQ(rows[0]["caller"], caller) << function;
    }
}

} // namespace
} // namespace memsample::test
