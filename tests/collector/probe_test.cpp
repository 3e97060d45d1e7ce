#include "analysis/reuse/reuse_curve.hpp"
#include "represent/probe_schedule.hpp"
#include "represent/sample_check.hpp"
#include "represent/window_weights.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

/// A made-up program, whose true curve is known by arithmetic.
class ProbedSolver : public testing::Test {
protected:
    /// A pass over an array, which begins with one access of an instruction of its own.
    struct Kernel {
        Id site = 0;
        Id entry = 0;
        std::uint64_t array = 0;
        std::uint64_t step = 0;
        std::uint64_t rows = 0;
        double native_time = 0; ///< of an access
    };

    static constexpr std::uint32_t tid = 100;
    static constexpr std::uint64_t site_bytes = 64;
    static constexpr std::uint64_t sample_period = 200 * microsecond;

    ProbedSolver() {
        add_trace_stream(builder, Reduction::representative);
        for (std::uint64_t id = 0; id < codes.size(); ++id) {
            codes[id] = {id * site_bytes, id * site_bytes};
        }
    }

    Id new_site() { return builder.site({{"solve", "a.c", ++lines}}); }

    void trace(const Kernel& kernel, std::size_t passes, std::uint64_t time_a_row = 1) {
        Accesses accesses{{kernel.entry, 0x7000}};
        accesses.reserve(kernel.rows);
        for (std::uint64_t row = 1; row < kernel.rows; ++row) {
            accesses.push_back({kernel.site, kernel.array + row * kernel.step});
        }
        for (std::size_t pass = 0; pass < passes; ++pass) {
            probe().add({encode_trace(accesses, traced_time, time_a_row), site_accesses, codes});
            traced_time += time_a_row * kernel.rows;
        }
    }

    void run_natively(const Kernel& kernel, std::uint64_t passes) {
        native_passes[kernel.entry] += passes;
        unsampled_time += kernel.native_time * static_cast<double>(passes * kernel.rows);
        for (; unsampled_time >= sample_period; unsampled_time -= sample_period) {
            const std::uint64_t address = kernel.array + random() % kernel.rows * kernel.step;
            samples.add({samples.clock(), 0, sample_period, codes[kernel.site].code, address, tid, true});
        }
    }

    ThreadProbe& probe() { return threads[1]; }

    ProbeRecord& end_probe() {
        ProbeRecord& record = records.emplace_back(ProbeRecord{.clock = samples.clock()});
        ProbeRecord::ThreadPart& part = record.threads.emplace_back(ProbeRecord::ThreadPart{tid, probe().plan({})});
        record.sequels.resize(record.lead_routines().size());
        for (const CutWindow& window :
             cut_windows(probe().chunks(), part.plan.windows, last_window + 1, probe().lines(), site_accesses)) {
            std::ranges::for_each(window.chunks, [&](const Chunk& chunk) { builder.writer().add(chunk); });
            part.windows.push_back(window.row);
            last_window = window.row.id;
        }
        threads.clear();
        native_passes.clear();
        return record;
    }

    /// As watchpoints would have, since the last probe.
    void count_markers() {
        ProbeRecord& record = records.back();
        record.time_sequels(samples);
        for (std::size_t number = 0; number < record.sequels.size(); ++number) {
            const std::optional<Marker>& marker = record.lead_routines()[number].marker;
            ASSERT_TRUE(marker && marker->is_code);
            ProbeRecord::Sequel& sequel = record.sequels[number];
            sequel.count = {native_passes[static_cast<Id>(marker.value().address / site_bytes)], second, sequel.all};
        }
    }

    Share miss_ratio_at(std::uint64_t bytes) {
        for (const DetailWindow& window : weigh_windows(records, samples, false)) {
            builder.writer().add(window);
        }
        const ReuseCurve curve = reuse_curve(*builder.finish(), {}, {});
        return std::ranges::find_if(curve.points, [=](const auto& point) { return point.cache_bytes == bytes; })
            ->miss_ratio;
    }

    /// At a size that holds only the inner kernel's array, just the outer kernel misses, and always.
    static void expect_share_of_outer(const Share& found, double inner_rows, double outer_rows) {
        const double truth = outer_rows / (inner_rows + outer_rows);
        EXPECT_NEAR(found.value, truth, 0.008);
        EXPECT_LE(found.low, truth);
        EXPECT_GE(found.high, truth);
        EXPECT_LT(found.high - found.low, 0.14);
    }

    SessionBuilder builder;
    std::uint32_t lines = 0;
    Kernel inner{new_site(), new_site(), 16 * mib, 2, 100'000, 0.3};
    Kernel outer{new_site(), new_site(), 64 * mib, 64, 200'000, 1.5};
    SiteAccesses site_accesses{16, SiteAccess{2}};
    SiteCodes codes{16};
    std::map<Id, ThreadProbe> threads;
    NativeSamples samples;
    ProbeRecords records;
    std::map<Id, std::uint64_t> native_passes; ///< by entry
    std::uint64_t traced_time = 0;
    double unsampled_time = 0;
    Id last_window = 0;
    std::mt19937_64 random{1};
};

TEST_F(ProbedSolver, KeepsOnlyQuickIterations) {
    trace(inner, 9, 30);
    const std::uint64_t quick_start = SessionBuilder::start + traced_time;
    trace(inner, 3, 10);
    EXPECT_EQ(probe().iterations().usual_rows, inner.rows);
    const ProbeRecord& record = end_probe();
    ASSERT_EQ(record.threads[0].windows.size(), 2);
    for (const DetailWindow& window : record.threads[0].windows) {
        EXPECT_GE(window.start, quick_start);
        EXPECT_EQ(window.rows, inner.rows);
        EXPECT_EQ(window.iterations, 1);
    }
    EXPECT_NEAR(record.lead_routines()[0].marker.value().rows_a_touch, 100'000, 1);
}

TEST_F(ProbedSolver, AnInnerRepeatIsNotTakenForThePeriod) {
    trace(inner, 12);
    trace(outer, 1);
    trace(inner, 30);
    trace(outer, 1);
    trace(inner, 5);
    end_probe();
    for (int iteration = 0; iteration < 500; ++iteration) {
        run_natively(inner, 30);
        run_natively(outer, 1);
    }
    count_markers();
    expect_share_of_outer(miss_ratio_at(mib), 30 * 100'000, 200'000);
}

TEST_F(ProbedSolver, UnevenRepeatsAreCountedAndNotTakenFromTheProbe) {
    for (int iteration = 0; iteration < 3; ++iteration) {
        trace(inner, 4 + iteration);
        trace(outer, 1);
    }
    trace(inner, 2);
    end_probe();
    std::uint64_t repeats = 0;
    for (int iteration = 0; iteration < 500; ++iteration) {
        const std::uint64_t own = 3 + random() % 60;
        repeats += own;
        run_natively(inner, own);
        run_natively(outer, 1);
    }
    count_markers();
    expect_share_of_outer(miss_ratio_at(mib), 100'000.0 * static_cast<double>(repeats), 500 * 200'000.0);
}

TEST_F(ProbedSolver, OneFunctionOnTwoArraysIsTwoRoutines) {
    inner.step = 1;
    outer.site = inner.site;
    outer.native_time = 0.9;
    for (int iteration = 0; iteration < 2; ++iteration) {
        trace(inner, 20);
        trace(outer, 1);
    }
    trace(inner, 3);
    EXPECT_EQ(end_probe().lead_routines().size(), 2);
    for (int iteration = 0; iteration < 1000; ++iteration) {
        run_natively(inner, 8);
        run_natively(outer, 1);
    }
    count_markers();
    expect_share_of_outer(miss_ratio_at(mib), 8 * 100'000, 200'000);
}

TEST_F(ProbedSolver, DriftingRepeatsAreFollowedByTheNearestProbe) {
    double inner_rows = 0;
    for (std::uint64_t iteration = 0; iteration < 800; ++iteration) {
        const std::uint64_t repeats = 10 + iteration / 40;
        if (iteration % 200 == 0) {
            for (int traced = 0; traced < 2; ++traced) {
                trace(inner, repeats);
                trace(outer, 1);
            }
            trace(inner, 1);
            end_probe();
        }
        run_natively(inner, repeats);
        run_natively(outer, 1);
        inner_rows += static_cast<double>(repeats * inner.rows);
        if (iteration % 200 == 199) {
            count_markers();
        }
    }
    expect_share_of_outer(miss_ratio_at(mib), inner_rows, 800 * 200'000.0);
}

TEST_F(ProbedSolver, CodeThatNoProbeHasWidensTheRange) {
    trace(inner, 12);
    end_probe();
    for (int iteration = 0; iteration < 500; ++iteration) {
        run_natively(inner, 30);
        run_natively(outer, 1);
    }
    count_markers();
    const Share found = miss_ratio_at(256 * kib);
    EXPECT_LT(found.value, 0.001);
    EXPECT_GE(found.high, 200.0 / 3200);
}

TEST_F(ProbedSolver, AProbeGoesOnUntilItHasAllThatTheSamplesShow) {
    ProbeSchedule schedule(samples, records);
    trace(inner, 10);
    end_probe();
    trace(inner, 10);
    end_probe();
    for (int iteration = 0; iteration < 20; ++iteration) {
        run_natively(inner, 200);
        run_natively(outer, 5);
    }
    EXPECT_EQ(schedule.wants_probe(samples.clock()), ProbeCause::novelty);
    const auto has_enough = [&] { return schedule.has_enough({ProbeCause::novelty, probe().rows()}, threads, 1); };
    trace(inner, 90);
    EXPECT_FALSE(has_enough());
    trace(outer, 5);
    trace(inner, 50);
    EXPECT_TRUE(has_enough());
}

TEST_F(ProbedSolver, TheEndOfTheSetUpIsNotWaitedForLong) {
    ProbeSchedule schedule(samples, records);
    for (int probes = 0; probes < 2; ++probes) {
        trace(inner, 10);
        end_probe();
    }
    run_natively(outer, 4);
    trace(inner, 110);
    EXPECT_TRUE(schedule.has_enough({ProbeCause::novelty, probe().rows()}, threads, 1));
}

TEST_F(ProbedSolver, ARepeatCarriesAProbesWeightOnward) {
    trace(inner, 12);
    ProbeRecord& record = end_probe();
    run_natively(inner, 3000);
    count_markers();
    record.add_repeat(samples.clock(), 80 * inner.rows);
    std::uint64_t rows = 0;
    for (const DetailWindow& window : weigh_windows(records, samples, false)) {
        rows += window.stands_for;
    }
    EXPECT_NEAR(ratio(rows, inner.rows), 12 + 3000 + 80, 10);
}

TEST_F(ProbedSolver, ProbesOfASteadyProgramAgreeWhereverTheyEnd) {
    ProbeSchedule schedule(samples, records);
    for (const std::size_t passes_more : {0, 3}) {
        for (int iteration = 0; iteration < 4; ++iteration) {
            trace(outer, 1);
            trace(inner, 4);
        }
        trace(outer, 1);
        trace(inner, passes_more);
        const ProbeRecord& record = end_probe();
        ASSERT_EQ(record.lead_routines().size(), 1);
        EXPECT_NEAR(record.lead_routines()[0].curve.at(mib), 1.0 / 3, 0.005);
        schedule.end_probe({ProbeCause::renewal});
    }
    EXPECT_FALSE(schedule.is_drifting());
}

TEST_F(ProbedSolver, CodeThatIsOverIsNotWaitedFor) {
    run_natively(outer, 100);
    run_natively(inner, 1000);
    const auto is_outer = [&](const NativeSample& sample) { return sample.code == codes[outer.site].code; };
    EXPECT_EQ(missing_share(samples.all(), is_outer), 0);
    run_natively(outer, 100);
    EXPECT_NEAR(missing_share(samples.all(), is_outer), 2.0 / 3, 0.01);
}

TEST_F(ProbedSolver, SamplesShowAShiftInTheMixButNotChance) {
    const auto stretch = [&](std::uint64_t repeats) {
        const std::uint64_t start = samples.clock();
        for (int iteration = 0; iteration < 200; ++iteration) {
            run_natively(inner, repeats);
            run_natively(outer, 1);
        }
        return std::vector(samples.since(start).begin(), samples.since(start).end());
    };
    const std::vector<NativeSample> first = stretch(10);
    EXPECT_LT(shift_between(first, stretch(10)), 0.05);
    EXPECT_GT(shift_between(first, stretch(30)), 0.05);
}

TEST(NativeSamples, ALongRunKeepsFewWithAllTheTime) {
    NativeSamples samples;
    for (std::uint64_t index = 0; index < 500'000; ++index) {
        samples.add({.time = index, .cpu_time = 1, .code = index % 2, .is_access = true});
    }
    std::array<double, 2> times{};
    for (const NativeSample& sample : samples.all()) {
        times.at(sample.code) += static_cast<double>(sample.cpu_time);
    }
    EXPECT_LT(samples.all().size(), 70'000);
    EXPECT_NEAR(times[0], 250'000, 5000);
    EXPECT_NEAR(times[1], 250'000, 5000);
}

} // namespace
} // namespace memsample::test
