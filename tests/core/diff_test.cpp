#include "compare/diff.hpp"
#include "stats/student.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace memsample::test {
namespace {

/// Timer samples of a millisecond, on a machine whose speed differs from run to run, and a little by function.
std::vector<RunCosts> noisy_runs(std::mt19937_64& random, std::size_t count, double noise,
                                 double first_row_factor = 1) {
    std::vector<RunCosts> runs(count, {.grain = 1e-3, .run_noise = 0.16});
    for (RunCosts& run : runs) {
        const double speed = std::lognormal_distribution(0.0, noise * 0.9)(random);
        for (int row = 1; row <= 40; ++row) {
            const double mean = 500.0 / row / row * speed * std::lognormal_distribution(0.0, noise * 0.4)(random) *
                                (row == 1 ? first_row_factor : 1);
            const double samples = std::poisson_distribution(mean)(random);
            run.total.add(run.costs[{CostKind::function, std::to_string(row)}] = {samples * 1e-3, samples * 1e-6});
        }
    }
    return runs;
}

bool has_significant_row(const Diff& diff) {
    return std::ranges::any_of(diff.rows, &CostChange::is_significant);
}

TEST(Student, AgreesWithTheTables) {
    EXPECT_NEAR(student_limit(0.05, 1), 12.706, 1e-3);
    EXPECT_NEAR(student_limit(0.05, 2), 4.303, 1e-3);
    EXPECT_NEAR(student_limit(0.01, 5), 4.032, 1e-3);
    EXPECT_NEAR(student_limit(0.001, 30), 3.646, 1e-3);
}

TEST(Diffing, RepeatsSeldomHaveASignificantRowHoweverManyRunsAndRows) {
    std::mt19937_64 random(1);
    for (const auto& [runs, noise] : {std::pair(1, 0.16), std::pair(2, 0.16), std::pair(5, 0.3), std::pair(10, 0.01)}) {
        int alarms = 0;
        int covered = 0;
        for (int trial = 0; trial < 200; ++trial) {
            const Diff diff = diff_runs(noisy_runs(random, runs, noise), noisy_runs(random, runs, noise), {});
            alarms += has_significant_row(diff) ? 1 : 0;
            covered += diff.total.low <= 0 && diff.total.high >= 0 ? 1 : 0;
        }
        EXPECT_LE(alarms, 14) << runs;
        EXPECT_GE(covered, 182) << runs;
    }
}

TEST(Diffing, MoreRunsFindSmallerChanges) {
    std::mt19937_64 random(2);
    for (const auto& [runs, noise, factor] :
         {std::tuple(1, 0.16, 4.0), std::tuple(5, 0.16, 2.0), std::tuple(10, 0.02, 1.2)}) {
        int found = 0;
        for (int trial = 0; trial < 50; ++trial) {
            found += diff_runs(noisy_runs(random, runs, noise), noisy_runs(random, runs, noise, factor), {})
                             .rows[0]
                             .is_significant
                         ? 1
                         : 0;
        }
        EXPECT_GE(found, 45) << runs;
    }
}

TEST(Diffing, AnExactChangeMustStillBeLargeEnoughButCanFailTheGate) {
    const auto trace = [](double misses) {
        return std::vector{
            RunCosts{.run_noise = 0.002, .total = {misses}, .costs = {{{CostKind::function, "f"}, {misses}}}}};
    };
    const Diff diff = diff_runs(trace(1e6), trace(1.03e6), {});
    EXPECT_FALSE(has_significant_row(diff));
    EXPECT_EQ(judge(diff, 0.02), Gate::regression);
    EXPECT_EQ(judge(diff, 0.03), Gate::inconclusive);
    EXPECT_EQ(judge(diff, 0.04), Gate::passed);
    EXPECT_TRUE(has_significant_row(diff_runs(trace(1e6), trace(1.06e6), {})));
}

std::vector<RunCosts> counted(const std::map<std::string, double>& functions) {
    RunCosts run{.run_noise = 0.002};
    for (const auto& [name, amount] : functions) {
        run.total.add(run.costs[{CostKind::function, name}] = {amount, 0, 0, name});
    }
    return {run};
}

/// The names of the rows that are called worse.
std::vector<std::string> worse_rows(const Diff& diff) {
    std::vector<std::string> names;
    for (const CostChange& row : diff.rows) {
        if (row.is_significant && row.after > row.before) {
            names.push_back(row.label);
        }
    }
    return names;
}

TEST(Diffing, CodeThatTakesOverFromOtherCodeIsNotWorse) {
    using Names = std::vector<std::string>;
    const auto before = counted({{"old", 1e6}, {"main", 1e5}});
    EXPECT_EQ(worse_rows(diff_runs(before, counted({{"rewritten", 2e5}, {"main", 1e5}}), {})), Names{});
    EXPECT_EQ(worse_rows(diff_runs(before, counted({{"renamed", 1e6}, {"main", 1e5}}), {})), Names{});
    EXPECT_EQ(worse_rows(diff_runs(before, counted({{"main", 6e5}}), {})), Names{});
    EXPECT_EQ(worse_rows(diff_runs(before, counted({{"rewritten", 2e6}, {"main", 1e5}}), {})), Names{"rewritten"});
    EXPECT_EQ(worse_rows(diff_runs(before, counted({{"old", 2e5}, {"main", 3e5}}), {})), Names{"main"});
}

TEST(Diffing, SmallRowsOfNoiseAreFolded) {
    Diff diff = diff_runs(counted({{"large", 1e6}, {"tiny", 10}, {"grown", 1e4}}),
                          counted({{"large", 1e6}, {"tiny", 90}, {"grown", 4e4}}), {});
    fold_noise(diff);
    ASSERT_EQ(diff.rows.size(), 2U);
    EXPECT_EQ(diff.rows[1].label, "grown");
    EXPECT_EQ(diff.notes.size(), 1U);
}

} // namespace
} // namespace memsample::test
