// Sharing on traces whose true order of accesses is known.

#include "codec/trace_encoder.hpp"
#include "support/traces.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

/// Two threads store to one line. Each keeps its own chunk to the end, as the recorder's threads do.
class TracedThreads {
public:
    explicit TracedThreads(std::uint64_t bytes_apart = 8) : bytes_apart_(bytes_apart) {
        add_trace_stream(builder_);
        region_ = builder_.variable("counters", line_start, line_bytes);
        store_ = builder_.site({{"count", "count.c", 5}}, AccessKind::store);
        load_ = builder_.site({{"look", "count.c", 9}}, AccessKind::load);
        for (Id thread = 1; thread <= 2; ++thread) {
            encoders_.emplace_back(trace_stream, thread).place(line_start, line_start + line_bytes, region_);
        }
    }

    void mark(std::size_t thread, std::uint64_t elapsed) {
        encoders_.at(thread).mark_time(SessionBuilder::start + elapsed);
    }

    void access(std::size_t thread, bool is_store = true) {
        TraceEncoder& encoder = encoders_.at(thread);
        encoder.add(encoder.number_of(is_store ? store_ : load_, 0), line_start + thread * bytes_apart_);
    }

    /// A hundred accesses between two marks.
    void run(std::size_t thread, Range elapsed, bool are_stores = true) {
        mark(thread, elapsed.begin);
        for (int count = 0; count < 100; ++count) {
            access(thread, are_stores);
        }
        mark(thread, elapsed.end);
    }

    Json sharing() { return view("sharing"); }

    Json view(const std::string& name) {
        for (TraceEncoder& encoder : encoders_) {
            builder_.writer().add(encoder.finish());
        }
        return view_json(*builder_.finish(), name);
    }

private:
    static constexpr std::uint64_t line_start = 1 << 20;

    SessionBuilder builder_;
    std::uint64_t bytes_apart_;
    Id region_ = 0;
    Id store_ = 0;
    Id load_ = 0;
    std::vector<TraceEncoder> encoders_;
};

Range turn(std::uint64_t number, std::uint64_t shift = 0) {
    return {number * 100 * microsecond + shift, (number + 1) * 100 * microsecond + shift};
}

Json side_by_side(std::uint64_t bytes_apart, bool are_stores) {
    TracedThreads threads(bytes_apart);
    for (std::uint64_t number = 0; number < 10; ++number) {
        threads.run(0, turn(number), are_stores);
        threads.run(1, turn(number, 30 * microsecond), are_stores);
    }
    return threads.sharing();
}

TEST(TracedSharing, FindsThreadsThatRunSideBySide) {
    const Json apart = side_by_side(8, true);
    ASSERT_EQ(apart["rows"].size(), 1U);
    EXPECT_EQ(apart["rows"][0]["kind"], "false");
    EXPECT_EQ(apart["rows"][0]["object"], "counters");
    EXPECT_EQ(apart["rows"][0]["writers"], 2);
    EXPECT_EQ(apart["rows"][0]["samples"], 2000);
    // The intervals that follow each other without overlap are A0, B1, A3, B4, A6, B7 and A9.
    EXPECT_EQ(apart["rows"][0]["handovers"], 6);
    EXPECT_THAT(apart["notes"].dump(), testing::HasSubstr("only those that the marks prove"));

    EXPECT_EQ(side_by_side(0, true)["rows"][0]["kind"], "true");
    EXPECT_EQ(side_by_side(8, false)["rows"].size(), 0U);
}

TEST(TracedSharing, ThreadsThatRunOneAfterTheOtherShareNothing) {
    TracedThreads threads;
    for (std::uint64_t number = 0; number < 20; ++number) {
        threads.run(number / 10, turn(number));
    }
    const Json sharing = threads.sharing();
    EXPECT_EQ(sharing["rows"].size(), 0U);
    EXPECT_THAT(sharing["notes"].dump(), testing::HasSubstr("may be false sharing when the program runs alone"));
}

TEST(TracedSharing, AThreadThatIsPreemptedOnceStillContendsForOtherBytes) {
    const auto sharing_with = [](std::uint64_t bytes_apart) {
        TracedThreads threads(bytes_apart);
        for (std::uint64_t number = 0; number < 30; ++number) {
            threads.run(number / 10 % 2, turn(number));
        }
        return threads.sharing();
    };
    const Json rows = sharing_with(8)["rows"];
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0]["kind"], "false");
    EXPECT_EQ(rows[0]["handovers"], 2);
    EXPECT_EQ(rows[0]["samples"], 3000);
    // The same bytes were only passed on, and passed back.
    EXPECT_EQ(sharing_with(0)["rows"].size(), 0U);
}

TEST(TracedSharing, AShortContestIsAFindingThoughItProvesFewHandovers) {
    TracedThreads threads;
    for (std::uint64_t number = 0; number < 10; ++number) {
        threads.run(0, turn(number));
        threads.run(1, turn(number, 30 * microsecond));
    }
    const Json findings = threads.view("summary")["findings"];
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0]["kind"], "false-sharing");
    EXPECT_EQ(findings[0]["object"], "counters");
}

TEST(TracedSharing, OneOverlapOfTwoIntervalsProvesNoContest) {
    TracedThreads threads;
    threads.run(0, turn(0));
    threads.run(1, turn(0, microsecond));
    EXPECT_EQ(threads.sharing()["rows"].size(), 0U);
}

TEST(TracedSharing, CountsTurnsThatAreApartExactly) {
    TracedThreads threads;
    for (std::uint64_t number = 0; number < 41; ++number) {
        threads.run(number % 2, turn(number));
    }
    EXPECT_EQ(threads.sharing()["rows"][0]["handovers"], 40);
}

/// The threads run in spells of any length, and their marks fall anywhere, as when a thread is preempted between two.
TEST(TracedSharing, NeverCountsMoreHandoversThanThereWere) {
    int listed = 0;
    for (std::uint64_t seed = 1; seed <= 40; ++seed) {
        std::mt19937_64 random(seed);
        TracedThreads threads;
        const std::uint64_t accesses_a_spell = 1 + random() % 1500;
        const std::uint64_t accesses_a_mark = 1 + random() % 1500;
        std::uint64_t handovers = 0;
        std::uint64_t time = 1;
        threads.run(0, {0, 0});
        threads.mark(1, 0);
        for (std::size_t thread = 0, step = 0; step < 8000; ++step, time += 1 + random() % 20) {
            if (random() % accesses_a_spell == 0 || step == 7999) {
                thread = 1 - thread;
                ++handovers;
            }
            threads.access(thread);
            if (random() % accesses_a_mark == 0) {
                threads.mark(thread, ++time);
            }
        }
        threads.mark(0, time);
        threads.mark(1, time);
        if (const Json rows = threads.sharing()["rows"]; !rows.empty()) {
            ++listed;
            EXPECT_LE(rows[0]["handovers"].get<std::uint64_t>(), handovers) << seed;
        }
    }
    EXPECT_GT(listed, 20);
}

} // namespace
} // namespace memsample::test
