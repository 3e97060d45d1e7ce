#include "end_to_end/cli_fixture.hpp"

namespace memsample::test {
namespace {

using testing::Not;

/// Debian's own, or one of those that `./dev` installs; empty if it is not there.
std::string python_of(const std::string& version) {
    const std::string path = version == "system" ? "/usr/bin/python3" : built("pythons/" + version + "/bin/python3");
    return fs::exists(path) ? path : "";
}

class PythonFixture : public RecordTest {
protected:
    void choose_python(const std::string& version) {
        python = python_of(version);
        if (python.empty()) {
            GTEST_SKIP() << "Python " << version << " is not installed; ./dev installs it where there is micromamba";
        }
    }

    Result record_script(const std::string& text, const Words& options = {}) {
        script_ = text;
        write_file(file, text);
        Result result = record({python, file}, options);
        EXPECT_EQ(result.status, 0) << result.err;
        return result;
    }

    /// The line of the script that ends in this comment.
    std::uint64_t line_of(const std::string& marker) const {
        const std::string before = script_.substr(0, script_.find("# " + marker + "\n"));
        EXPECT_LT(before.size(), script_.size()) << marker;
        return static_cast<std::uint64_t>(std::ranges::count(before, '\n')) + 1;
    }

    /// The share of the rows that are at that line.
    double share_at(const Json& code, const std::string& marker) const {
        double share = 0;
        for (const Json& row : rows_of(code)) {
            share += row["file"] == file && row["line"] == line_of(marker) ? row["share"].get<double>() : 0;
        }
        return share;
    }

    Json heap_row_at(const std::string& marker) const {
        for (const Json& row : rows_of(view("heap"))) {
            if (row["file"] == file && row["line"] == line_of(marker)) {
                return row;
            }
        }
        ADD_FAILURE() << "no block is from the line " << marker;
        return {};
    }

    std::string python;
    std::string file = folder / "données 数.py";

private:
    std::string script_;
};

class PythonVersions : public PythonFixture, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        RecordTest::SetUp();
        choose_python(GetParam());
    }
};

class Python : public PythonFixture {
protected:
    void SetUp() override {
        RecordTest::SetUp();
        choose_python("system");
    }
};

INSTANTIATE_TEST_SUITE_P(Each, PythonVersions, testing::Values("system", "3.10", "3.12", "3.13", "3.14"));

TEST_P(PythonVersions, BlocksAreNamedByTheUsersLineThatMadeThem) {
    // The gap makes the line table jump, and the library's own frames lie between the line and its block.
    record_script("import base64, threading\n"
                  "def größe(n):\n" +
                  std::string(300, '\n') + R"(
    return bytearray(n)  # direct
def pieces():
    yield bytearray(5 << 20)  # generator
def in_thread():
    kept.append(bytearray(7 << 20))  # thread
kept = [größe(9 << 20)]  # caller
kept += pieces()
kept.append(base64.b16encode(kept[1]))  # library
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
)");
    const Json direct = heap_row_at("direct");
    EXPECT_EQ(direct["function"], "größe");
    EXPECT_EQ(direct["stack"], fmt::format("größe (données 数.py:{});<module> (données 数.py:{})", line_of("direct"),
                                           line_of("caller")));
    EXPECT_FALSE(direct["via"].get<std::string>().empty());
    // A bytearray ends with a zero, and the library makes the digits twice.
    EXPECT_EQ(direct["peak_bytes"], (9 << 20) + 1);
    EXPECT_EQ(heap_row_at("generator")["peak_bytes"], (5 << 20) + 1);
    EXPECT_EQ(heap_row_at("thread")["peak_bytes"], (7 << 20) + 1);
    EXPECT_NEAR(heap_row_at("library")["peak_bytes"].get<double>(), 20 << 20, 1000);
}

TEST_P(PythonVersions, EachOfTwoShortLinesGetsItsOwnData) {
    // They take turns every few microseconds, far faster than the stack is looked at.
    record_script(R"(
import time
first = bytearray(b"a") * (40 << 20)  # make first
second = bytearray(b"a") * (40 << 20)  # make second
def scan():
    end = time.process_time() + 1
    while time.process_time() < end:
        for at in range(0, 40 << 20, 20000):
            first.find(98, at, at + 20000)  # read first
            second.find(98, at, at + 20000)  # read second
scan()
)");
    for (const auto& [own, other] : {std::pair("first", "second"), std::pair("second", "first")}) {
        const std::string object = fmt::format("données 数.py:{}", line_of(std::string("make ") + own));
        const Json code = view("code", {"--object", object, "--function", "scan"});
        EXPECT_GT(share_at(code, std::string("read ") + own), 0.95) << code;
        EXPECT_LT(share_at(code, std::string("read ") + other), 0.01) << code;
    }
    const Json top = view("code")["rows"][0];
    EXPECT_EQ(top["function"], "scan");
    EXPECT_FALSE(top["via"].get<std::string>().empty());
    EXPECT_GT(share_at(view("code"), "read first") + share_at(view("code"), "read second"), 0.7);
}

TEST_P(PythonVersions, LinesGetTheTimeThatAStopwatchGivesThem) {
    const Result result = record_script(R"(
import fractions, os, threading, time
def own(end):
    while time.thread_time() < end: [i * i for i in range(9999)]  # own
def library(end):
    half = fractions.Fraction(1, 2)
    while time.thread_time() < end: sum([half] * 999)  # library
def in_child():
    while time.thread_time() < 0.4: 7 ** 9999  # child
if os.fork() == 0:
    in_child()
    os._exit(0)
os.wait()
thread = threading.Thread(target=own, args=(0.8,))
thread.start()
thread.join()
library(time.thread_time() + 0.4)
)");
    const Json code = view("code");
    EXPECT_NEAR(share_at(code, "own"), 0.5, 0.13) << code;
    EXPECT_NEAR(share_at(code, "library"), 0.25, 0.1) << code;
    EXPECT_NEAR(share_at(code, "child"), 0.25, 0.1) << code;
}

TEST_P(PythonVersions, DaemonThreadsMayAllocateWhilePythonEnds) {
    for (int round = 0; round < 3; ++round) {
        // ctypes gives up the GIL for the call.
        const Result result = record_script(R"(
import ctypes, threading, time
libc = ctypes.CDLL(None)
libc.opendir.restype = ctypes.c_void_p
def churn():
    while True:
        libc.closedir(ctypes.c_void_p(libc.opendir(b"/")))  # without the GIL
for _ in range(4):
    threading.Thread(target=churn, daemon=True).start()
time.sleep(0.05)
print("done")
)",
                                            {"--heap", "all"});
        EXPECT_EQ(result.out, "done\n");
        EXPECT_GT(heap_row_at("without the GIL")["allocations"], 10);
    }
}

TEST_F(Python, ANumPyColumnWalkNamesItsLineAndTheLineOfItsArray) {
    if (run({python, "-c", "import numpy"}).status != 0) {
        GTEST_SKIP() << "NumPy is not installed";
    }
    record_script(R"(
import numpy, time
unused = numpy.zeros((3000, 3000))
table = numpy.full((3000, 3000), 2.0)  # make
def largest_of_columns(matrix):
    for column in range(3000):
        numpy.max(matrix[:, column])  # walk
while time.process_time() < 1.5:
    largest_of_columns(table)
)");
    const Json top = view("code")["rows"][0];
    EXPECT_EQ(top["function"], "largest_of_columns");
    EXPECT_EQ(top["line"], line_of("walk"));
    // The name gets a number if one of the line's temporary blocks happens to be tracked too.
    EXPECT_THAT(top["top_object"].get<std::string>(),
                testing::StartsWith(fmt::format("<module> (données 数.py:{})", line_of("make"))));
    EXPECT_THAT(memsample({"report", session}).out,
                HasSubstr(fmt::format("largest_of_columns (données 数.py:{}) reads", line_of("walk"))));
}

TEST_F(Python, CallChainsAreThoseOfPythonAndOutlastAJoin) {
    record_script(R"(
import time
def inner():
    while time.process_time() < 0.6: 7 ** 9999
def outer():
    inner()
outer()
)",
                  {"-g"});
    const auto expect_chain = [&](const Words& files) {
        const Json report = Json::parse(
            memsample(Words{"report", "--view", "code", "--by", "function,caller", "--format", "json"} + files).out);
        EXPECT_EQ(report["rows"][0]["function"], "inner");
        EXPECT_EQ(report["rows"][0]["caller"], "outer");
    };
    expect_chain({session});
    EXPECT_THAT(memsample({"export", session, "--format", "folded"}).out, HasSubstr(";<module>;outer;inner;"));

    const Result rotated =
        memsample({"record", "-q", "-g", "--switch-output", "200ms", "-o", "parts.msample", python, file});
    ASSERT_EQ(rotated.status, 0) << rotated.err;
    Words parts;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
        if (entry.path().filename().string().starts_with("parts")) {
            parts.push_back(entry.path());
        }
    }
    ASSERT_GE(parts.size(), 2);
    expect_chain(parts);
}

TEST_F(Python, CodeThatTakesThePlaceOfFreedCodeHasItsOwnName) {
    record_script(R"py(
kept = []
for number in range(10, 40):
    exec(compile("kept.append(bytearray(%d << 16))" % number, "/cells/%d.py" % number, "exec"))
)py");
    std::size_t cells = 0;
    for (const Json& row : rows_of(view("heap"))) {
        if (row["peak_bytes"] > 1 << 16 && row["peak_bytes"].get<std::uint64_t>() % (1 << 16) == 1) {
            EXPECT_EQ(row["file"], fmt::format("/cells/{}.py", row["peak_bytes"].get<std::uint64_t>() >> 16));
            ++cells;
        }
    }
    EXPECT_EQ(cells, 30);
}

TEST_F(Python, WithoutCodeOfTheUsersTheLibrarysLinesAreShown) {
    write_file(folder / "big.json", "[" + join(Words(300'000, "[1,2]"), ",") + "]");
    ASSERT_EQ(record({python, "-m", "json.tool", "big.json", "/dev/null"}).status, 0);
    // On a busy machine the looks at the frames come late, and the interpreter's own function may then lead.
    const Json rows = view("code", {"--by", "function"})["rows"];
    const auto first = std::find_if(rows.begin(), rows.end(), [](const Json& row) {
        return row["file"].is_string() && row["file"].get<std::string>().ends_with(".py");
    });
    ASSERT_NE(first, rows.end());
    EXPECT_THAT((*first)["file"].get<std::string>(), HasSubstr("/json/"));
    EXPECT_GT((*first)["share"].get<double>(), 0.05);
}

TEST_F(Python, ItCanBeTurnedOff) {
    record_script("big = bytearray(9 << 20)\nfor _ in range(3000): 7 ** 9999\n", {"--python", "off"});
    EXPECT_THAT(view("code").dump() + view("heap").dump(), Not(HasSubstr("<module>")));
    EXPECT_THAT(view("code")["rows"][0]["module"].get<std::string>(), HasSubstr("python3"));
}

TEST_F(PythonFixture, AnotherVersionGetsNativeNamesAndANote) {
    choose_python("3.9");
    if (IsSkipped()) {
        return;
    }
    record_script("big = bytearray(9 << 20)\nfor _ in range(3000): 7 ** 9999\n");
    EXPECT_THAT(view("code").dump() + view("heap").dump(), Not(HasSubstr("<module>")));
    EXPECT_THAT(memsample({"report", session}).out, HasSubstr("Python before 3.10 ("));
}

} // namespace
} // namespace memsample::test
