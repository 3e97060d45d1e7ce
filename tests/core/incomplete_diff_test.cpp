// What a comparison makes of runs that lack something.
#include "compare/diff_report.hpp"
#include "report/writers.hpp"
#include "store/join/join.hpp"
#include "support/rank_files.hpp"
#include "support/session_builder.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace memsample::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr Ending clean_exit{.recorder_time = 1, .has_status = true};

class IncompleteDiff : public testing::Test {
protected:
    /// A run of the timer with a sample in each millisecond, and with `rows` beside them.
    template <class... Rows> fs::path timed(std::uint64_t samples, Ending ending, const Rows&... rows) {
        SessionBuilder builder;
        const SessionBuilder::Work work = builder.work("work", 1 << 30, mib);
        for (std::uint64_t index = 0; index < samples; ++index) {
            builder.sample({index * millisecond, work.site, work.region, work.address});
            if (index % 2500 == 0) {
                builder.writer().flush();
            }
        }
        (builder.writer().add(rows), ...);
        return keep(builder, ending);
    }

    template <class... Rows> fs::path traced(const Rows&... rows) {
        SessionBuilder builder;
        add_trace_stream(builder, Reduction::none);
        const Id site = builder.site({{"sweep", "a.c", 1}});
        Accesses accesses;
        for (std::uint64_t line = 1; line <= 20'000; ++line) {
            accesses.push_back({site, line * line_bytes});
        }
        builder.writer().add(encode_trace(accesses));
        (builder.writer().add(rows), ...);
        return keep(builder, clean_exit);
    }

    fs::path keep(SessionBuilder& builder, const Ending& ending) {
        builder.finish(ending);
        fs::path path = folder / fmt::format("{}.msample", ++files);
        fs::copy(builder.path(), path);
        return path;
    }

    static Gap lost(std::uint64_t records) { return {1, GapKind::lost, 2 * second, 3 * second, records}; }

    Diff compare(const fs::path& before, const fs::path& after) const {
        const auto open = [](const std::vector<RunFile>& run, const Job& /*job*/) {
            return std::make_shared<const Profile>(open_run(run, {}));
        };
        return diff_sessions({before}, {after}, question, {.run_noise = 0}, open, {});
    }

    Gate gate(const fs::path& before, const fs::path& after, double limit = 0.05) const {
        return judge(compare(before, after), limit);
    }

    /// On either side, and at any limit.
    void expect_no_verdict(const fs::path& whole, const fs::path& flawed, const std::string& why) const {
        for (const Diff& diff : {compare(whole, flawed), compare(flawed, whole)}) {
            EXPECT_EQ(judge(diff, 100), Gate::inconclusive) << why;
            std::ostringstream text;
            write_text(text, diff_report(diff), {.width = 1000});
            EXPECT_THAT(text.str(), testing::AllOf(HasSubstr(flawed.string()), HasSubstr(why),
                                                   testing::Not(testing::ContainsRegex("better|worse"))));
        }
    }

    TempDir folder;
    CostQuestion question;
    int files = 0;
};

TEST_F(IncompleteDiff, NoCutAndNoChangedByteEverPasses) {
    const fs::path whole = traced();
    ASSERT_EQ(gate(whole, whole), Gate::passed);
    const std::string bytes = read_file(whole);
    const auto passes = [&](const std::string& contents) {
        write_file(folder / "flawed.msample", contents);
        try {
            return gate(whole, folder / "flawed.msample", 100) == Gate::passed;
        } catch (const Error&) {
            return false;
        }
    };
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        ASSERT_FALSE(passes(bytes.substr(0, at))) << "cut at " << at;
        std::string changed = bytes;
        // This bit makes no other valid version of the format.
        changed[at] ^= 4;
        ASSERT_FALSE(passes(changed)) << "changed at " << at;
    }
}

TEST_F(IncompleteDiff, AChunkThatIsGoneOrDoubledIsNoticed) {
    const fs::path whole = timed(10'000, clean_exit);
    const ChunkEntry chunk = Session(File::open(whole), whole).sample_chunks().at(2);
    const std::size_t size = chunk_header_size + chunk.payload_size;
    const std::string bytes = read_file(whole);
    write_file(folder / "gone.msample", std::string(bytes).erase(chunk.offset, size));
    write_file(folder / "doubled.msample", std::string(bytes).insert(chunk.offset, bytes, chunk.offset, size));
    expect_no_verdict(whole, folder / "gone.msample", "damaged");
    expect_no_verdict(whole, folder / "doubled.msample", "damaged");
}

TEST_F(IncompleteDiff, ALossCountsOnlyWhereItCouldChangeTheAnswer) {
    const fs::path whole = timed(10'000, clean_exit);
    EXPECT_EQ(gate(whole, timed(10'000, clean_exit, lost(50))), Gate::passed);
    const fs::path lossy = timed(10'000, clean_exit, lost(800));
    EXPECT_EQ(gate(whole, lossy), Gate::inconclusive);
    EXPECT_EQ(gate(whole, lossy, 0.15), Gate::passed);
    EXPECT_EQ(gate(whole, timed(13'000, clean_exit, lost(800))), Gate::regression);
    expect_no_verdict(whole, timed(5000, clean_exit, lost(5000)), "5,000 records were lost");

    // The same work, of which some samples were lost.
    const fs::path same = timed(9100, clean_exit, lost(900));
    EXPECT_FALSE(compare(whole, same).total.is_significant);
    EXPECT_FALSE(compare(whole, same).rows.at(0).is_significant);
    EXPECT_EQ(gate(same, whole), Gate::inconclusive);
    EXPECT_TRUE(compare(whole, timed(9100, clean_exit)).total.is_significant);

    question.selection.time = Range{3 * second, 10 * second};
    EXPECT_EQ(gate(whole, lossy), Gate::passed) << "the loss lies outside the selection";
}

TEST_F(IncompleteDiff, ThrottledAndUnsampledTimeCountAsLost) {
    const fs::path whole = timed(10'000, clean_exit);
    const auto throttled = [](std::uint64_t time) { return Gap{1, GapKind::throttled, second, second + time}; };
    EXPECT_EQ(gate(whole, timed(10'000, clean_exit, throttled(10 * millisecond))), Gate::passed);
    EXPECT_EQ(gate(whole, timed(10'000, clean_exit, throttled(800 * millisecond))), Gate::inconclusive);
    expect_no_verdict(whole, timed(5000, clean_exit, throttled(5 * second)), "throttled");

    Ending short_threads = clean_exit;
    short_threads.has_usage = true;
    short_threads.user_time = 12 * second;
    EXPECT_EQ(gate(whole, timed(1000, short_threads)), Gate::inconclusive);
}

TEST_F(IncompleteDiff, ARunThatEndedEarlyOrHasNoSamplesHasNoVerdict) {
    const fs::path whole = timed(10'000, clean_exit);
    const auto exit_with = [](std::uint32_t status) {
        return Ending{.recorder_time = 1, .has_status = true, .status = status};
    };
    expect_no_verdict(whole, timed(0, clean_exit), "no samples");
    expect_no_verdict(whole, timed(1000, exit_with(130)), "signal 2");
    expect_no_verdict(whole, timed(1000, exit_with(1)), "status 1");
    expect_no_verdict(whole, timed(1000, {.recorder_time = 1}), "before the program did");
    expect_no_verdict(whole, timed(1000, clean_exit, Gap{0, GapKind::paused, 2 * second, 9 * second}), "paused");
    EXPECT_EQ(gate(timed(10'000, exit_with(1)), timed(10'000, exit_with(1))), Gate::passed);
}

TEST_F(IncompleteDiff, AttachedRunsMustBeAboutEquallyLong) {
    const auto attached = [&](std::uint64_t samples) {
        return timed(samples, {.recorder_time = 1},
                     memsample::Run{.run_id = "1", .start_time = SessionBuilder::start, .target = "process 100"});
    };
    EXPECT_EQ(gate(attached(10'000), attached(9950)), Gate::passed);
    EXPECT_FALSE(compare(attached(10'000), attached(9100)).total.is_significant);
    expect_no_verdict(attached(10'000), attached(3000), "It covers");
    expect_no_verdict(timed(10'000, clean_exit), attached(3000), "a whole command");
}

TEST_F(IncompleteDiff, EachMetricMindsItsOwnLosses) {
    const fs::path trace = traced();
    const Untraced static_child{"a program is statically linked, so the agent can't be loaded into it", 1};
    const HeapSetup lost_notes{HeapMode::all, 1};
    expect_no_verdict(trace, traced(static_child), "statically linked");
    EXPECT_EQ(gate(trace, traced(lost(100'000), lost_notes)), Gate::passed);
    expect_no_verdict(trace, traced(Gap{0, GapKind::lost, second, 2 * second, 5}), "5 records were lost");
    const std::string xlat = "an access was by xlat, enter or a tile instruction, whose address is not worked out";
    EXPECT_EQ(gate(trace, traced(Untraced{xlat, 3})), Gate::passed);
    EXPECT_EQ(gate(trace, traced(Untraced{xlat, 3000})), Gate::inconclusive);
    EXPECT_EQ(gate(timed(10'000, clean_exit), timed(10'000, clean_exit, static_child, lost_notes)), Gate::passed);

    question.metric = Metric::peak_heap;
    const HeapEvent block{.thread = 1, .size = mib, .is_certain = true, .microseconds = 1'000'001};
    const HeapSetup all{HeapMode::all};
    const fs::path heap = timed(10, clean_exit, all, block);
    EXPECT_EQ(gate(heap, timed(10, clean_exit, all, block, lost(1000))), Gate::passed);
    expect_no_verdict(heap, timed(10, clean_exit, lost_notes, block), "were lost");
    expect_no_verdict(heap, timed(10, clean_exit, all, block, static_child), "Heap not tracked");
}

TEST_F(IncompleteDiff, EverySelectedRankMustBeThere) {
    // Some launchers don't tell how many ranks there are.
    for (const std::uint32_t ranks : {3, 0}) {
        const fs::path whole = folder / fmt::format("whole{}", ranks);
        const fs::path part = folder / fmt::format("part{}", ranks);
        for (std::uint32_t rank = 0; rank < 3; ++rank) {
            RankFile{.rank = rank, .ranks = ranks, .work = {{"a", 8000}}}.write(whole);
        }
        fs::copy(whole, part);
        question.selection.ranks = {};
        EXPECT_EQ(gate(whole, part), Gate::passed);
        fs::remove(part / "2.msample");
        expect_no_verdict(whole, part, "missing: 2");
        expect_no_verdict(whole, part / "0.msample", "missing: 1-2");
        EXPECT_EQ(gate(whole / "1.msample", part / "1.msample"), Gate::passed);
        question.selection.ranks = {0, 1};
        EXPECT_EQ(gate(whole, part), Gate::passed);
        fs::resize_file(part / "1.msample", fs::file_size(part / "1.msample") / 2);
        expect_no_verdict(whole, part, "1.msample: The file is incomplete");
    }
}

TEST_F(IncompleteDiff, ARotationNeedsItsFirstItsLastAndAllBetween) {
    const fs::path whole = folder / "whole";
    fs::create_directory(whole);
    for (const std::uint32_t sequence : {1, 2, 3}) {
        const memsample::Run run{.run_id = "1", .command = "app", .start_time = second, .sequence = sequence};
        fs::rename(timed(5000, sequence == 3 ? clean_exit : Ending{}, run),
                   whole / fmt::format("{}.msample", sequence));
    }
    EXPECT_EQ(gate(whole, whole), Gate::passed);
    for (const std::string name : {"1", "2", "3"}) {
        const fs::path part = folder / ("without" + name);
        fs::copy(whole, part);
        fs::remove(part / (name + ".msample"));
        EXPECT_THAT(compare(whole, part).warnings, Contains(HasSubstr("missing")));
        expect_no_verdict(whole, part, "missing");
    }
}

} // namespace
} // namespace memsample::test
