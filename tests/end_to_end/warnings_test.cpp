// Every command that reads a file says on stderr what the file lacks.
#include "end_to_end/cli_fixture.hpp"
#include "store/session.hpp"
#include "support/perf_bytes.hpp"
#include "support/rank_files.hpp"
#include "support/session_builder.hpp"

namespace memsample::test {
namespace {

class Warnings : public CliTest {
protected:
    /// How many lines of `text` have both the name and the words.
    static std::ptrdiff_t mentions(const std::string& text, const std::string& name, const std::string& words) {
        return std::ranges::count_if(split(text, '\n'), [&](const std::string& line) {
            return line.find(name) != std::string::npos && line.find(words) != std::string::npos;
        });
    }

    void expect_warning_everywhere(const std::string& input, const std::string& name, const std::string& words) const {
        for (const Words& command :
             {Words{"report"}, Words{"report", "--view", "heatmap"}, Words{"report", "--view", "code"},
              Words{"report", "--view", "overhead", "--format", "json"},
              Words{"report", "--view", "code", "--format", "csv"}, Words{"dump"}, Words{"dump", "--format", "din"},
              Words{"export", "--format", "folded"}, Words{"export", "--format", "folded", "--view", "calls"},
              Words{"export", "--format", "pprof", "-o", "out"}, Words{"export", "--format", "perfetto", "-o", "out"},
              Words{"export", "--format", "paraver", "-o", "out"}, Words{"diff", input},
              Words{"diff", input, "--format", "json"}, Words{"diff", input, "--format", "csv"},
              Words{input.ends_with(".data") ? "import" : "symbolize"}}) {
            const Result result = memsample(command + Words{input});
            EXPECT_EQ(mentions(result.err, name, words), 1) << shell_command(command) << "\n" << result.err;
            EXPECT_EQ(result.err.find('\x1b'), std::string::npos);
        }
    }

    static perf_event_attr fault_event() {
        return {.type = PERF_TYPE_SOFTWARE,
                .config = PERF_COUNT_SW_PAGE_FAULTS,
                .sample_period = 1,
                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR};
    }

    /// Two rounds of faults, as perf writes them.
    static Bytes fault_records() {
        constexpr std::uint32_t finished_round = 68;
        Bytes bytes;
        for (std::uint64_t index = 1; index <= 100; ++index) {
            append_bytes(bytes, sample_record(fault_event(), {.time = index * millisecond, .address = index << 12}));
            if (index % 50 == 0) {
                append_bytes(bytes, perf_record(finished_round, 0, {}));
            }
        }
        return bytes;
    }

    /// Expects that the whole passes the gate, and that it doesn't with any of these counts of bytes cut off.
    void expect_cuts_noticed(const Bytes& bytes, const std::vector<std::size_t>& cuts) const {
        write_file(folder / "whole.data", as_text(bytes));
        EXPECT_EQ(memsample({"diff", "whole.data", "whole.data", "--fail-above", "100"}).status, 0);
        for (const std::size_t cut : cuts) {
            write_file(folder / "cut.data", as_text(bytes).substr(0, bytes.size() - cut));
            EXPECT_EQ(mentions(memsample({"import", "cut.data", "-o", session}).err, "cut.data", "truncated"), 1)
                << cut;
            EXPECT_EQ(memsample({"diff", "whole.data", session, "--fail-above", "100"}).status, 4) << cut;
        }
        expect_warning_everywhere("cut.data", "cut.data", "truncated");
    }

    std::string trace = source("tests/fixtures/v2-trace.msample");
};

TEST_F(Warnings, AWholeFileHasNoneAndPassesTheGate) {
    EXPECT_EQ(memsample({"report", trace}).err, "");
    const Result result = memsample({"diff", trace, trace, "--fail-above", "2"});
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err, "");
}

TEST_F(Warnings, ACutFileIsNamedAsTextAndIsNeverBetter) {
    const std::string name = "cut\x1b[2J.msample";
    const ChunkEntry last = Session(File::open(trace), trace).sample_chunks().back();
    write_file(folder / name, read_file(trace).substr(0, last.offset));
    expect_warning_everywhere(name, "cut\\x1b[2J.msample", "incomplete");

    const Result result = memsample({"diff", trace, name, "--fail-above", "2"});
    EXPECT_EQ(result.status, 4);
    EXPECT_THAT(result.out, testing::Not(HasSubstr("better")));
    const Json diff = Json::parse(memsample({"diff", name, trace, "--fail-above", "2", "--format", "json"}).out);
    EXPECT_EQ(diff["gate"], "inconclusive");
    EXPECT_TRUE(diff["change_high"].is_null());
}

TEST_F(Warnings, DamageIsToldEvenByAViewThatDoesNotReadIt) {
    std::string bytes = read_file(source("tests/fixtures/v1-heap.msample"));
    write_file(session, bytes);
    bytes.at(Session(File::open(session), session).heap_chunks().front().offset + chunk_header_size) ^= 1;
    write_file(session, bytes);
    expect_warning_everywhere(session, session, "damaged");
}

TEST_F(Warnings, LossesAreToldToo) {
    SessionBuilder builder;
    builder.perform(builder.work("work", 1 << 30, mib), second);
    builder.writer().add(Gap{1, GapKind::lost, second, 2 * second, 7});
    builder.finish();
    expect_warning_everywhere(builder.path(), builder.path(), "7 records were lost");
}

TEST_F(Warnings, EachFlawedOrMissingMemberOfARunIsNamed) {
    for (std::uint32_t rank = 0; rank < 12; ++rank) {
        RankFile{.rank = rank, .ranks = 13, .work = {{"a", 100}}}.write(folder / "run");
        const std::string path = folder / fmt::format("run/{}.msample", rank);
        fs::resize_file(path, fs::file_size(path) - trailer_size);
    }
    expect_warning_everywhere("run", "run", "missing: 12");
    expect_warning_everywhere("run", "run/11.msample", "warning");
}

TEST_F(Warnings, AClosedPipeDoesNotSwallowThem) {
    const std::string bytes = read_file(trace);
    write_file(session, bytes.substr(0, bytes.size() - trailer_size));
    const Result result = run({"sh", "-c", R"("$0" dump "$1" | head -1)", program, session});
    EXPECT_EQ(mentions(result.err, session, "incomplete"), 1);
}

TEST_F(Warnings, APipedPerfDataThatIsCutBetweenOrJustInsideRecordsIsNoticed) {
    Bytes bytes = pipe_header({{fault_event(), "page-faults"}});
    append_bytes(bytes, fault_records());
    const std::size_t sample = sample_record(fault_event(), {}).size();
    const std::size_t mark = sizeof(perf_event_header);
    expect_cuts_noticed(bytes, {mark, mark + sample, mark + 50 * sample - 1, mark + sample / 2});
}

TEST_F(Warnings, APerfDataThatIsCutAfterItsRecordsIsNoticed) {
    constexpr std::uint64_t header_size = 104;
    constexpr std::uint64_t entry_size = sizeof(perf_event_attr) + 16;
    constexpr std::uint64_t unread_feature = 1U << 10;
    const Bytes records = fault_records();
    const std::uint64_t table = header_size + entry_size + records.size();
    Bytes bytes;
    append_bytes(bytes, as_bytes("PERFILE2"));
    append_bytes(bytes, words({header_size, entry_size, header_size, entry_size, header_size + entry_size,
                               records.size(), 0, 0, unread_feature, 0, 0, 0}));
    append_value(bytes, fault_event());
    append_bytes(bytes, words({0, 0}));
    append_bytes(bytes, records);
    append_bytes(bytes, words({table + 16, 8, 0}));
    expect_cuts_noticed(bytes, {1, 8, 24, 32});
}

} // namespace
} // namespace memsample::test
