#include "compare/diff.hpp"

#include "compare/lost_costs.hpp"
#include "stats/student.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace memsample {
namespace {

/// The usual noise counts as much as this many further runs.
constexpr double runs_for_the_usual_noise = 2;
/// A row's change must be this much of the total.
constexpr double least_share = 0.01;
constexpr double least_ratio_change = 0.002;

/// Lines move from build to build. A function's allocations are matched in their order if every run has equally many,
/// and else are one row.
void match_allocations(const std::vector<RunCosts*>& runs) {
    const auto lines_of = [](const RunCosts* run, const std::string& name) {
        const auto found = run->allocating_lines.find(name);
        return found != run->allocating_lines.end() ? std::span(found->second) : std::span<const std::uint64_t>();
    };
    for (RunCosts* const run : runs) {
        for (auto& [old_key, cost] : std::exchange(run->costs, {})) {
            CostKey key = old_key;
            if (key.kind == CostKind::object && key.number != 0) {
                const std::span lines = lines_of(run, key.name);
                const bool match = std::ranges::all_of(
                    runs, [&](const RunCosts* other) { return lines_of(other, key.name).size() == lines.size(); });
                key.number =
                    match ? static_cast<std::uint64_t>(std::ranges::find(lines, key.number) - lines.begin()) + 1 : 0;
                cost.label = match ? cost.label : key.name;
            }
            run->costs[key].add(cost);
        }
    }
}

/// One row in the runs of one side. Its errors are relative, as variances of the logarithm.
struct DiffSide {
    double mean = 0;
    double sampling = 0; ///< of one run
    double scatter = 0;  ///< the sum of the runs' squared deviations
    double runs = 0;

    /// `grain` keeps a row that one side lacks from being infinitely sure.
    DiffSide(const std::vector<Cost>& costs, double grain, bool is_count) : runs(static_cast<double>(costs.size())) {
        double variance = 0;
        for (const Cost& cost : costs) {
            mean += cost.amount / runs;
            variance += (costs.size() == 1 ? std::max(cost.variance, cost.slice_variance) : cost.variance) / runs;
        }
        const double level = mean + grain / 2;
        sampling = (variance + (is_count ? 0 : grain * grain / 2)) / (level * level);
        for (const Cost& cost : costs) {
            scatter += std::pow((cost.amount - mean) / level, 2);
        }
    }
};

/// The most that one row, or with no key the total, may lack in the mean of these runs.
double mean_lost(const std::vector<RunCosts>& runs, const CostKey* key) {
    double lost = 0;
    for (const RunCosts& run : runs) {
        const bool is_of_object = key != nullptr && (key->kind == CostKind::object || key->kind == CostKind::field);
        if (run.lost == unknown_cost || (is_of_object && run.has_lost_objects)) {
            return unknown_cost;
        }
        // A ratio is of the samples that were kept.
        lost += key != nullptr && key->kind == CostKind::cache ? 0 : run.lost;
    }
    return lost / static_cast<double>(runs.size());
}

void add_new_texts(const std::vector<std::string>& texts, std::vector<std::string>& all) {
    for (const std::string& text : texts) {
        if (std::ranges::count(all, text) == 0) {
            all.push_back(text);
        }
    }
}

class ChangeEstimator {
public:
    ChangeEstimator(const std::vector<RunCosts>& before, const std::vector<RunCosts>& after, double run_noise)
        : before_(before), after_(after), run_noise_(run_noise) {}

    /// `key` is null for the total.
    CostChange estimate(const CostKey* key, double chance) const {
        constexpr double grain_of_a_ratio = 1e-4;
        const bool is_ratio = key != nullptr && key->kind == CostKind::cache;
        double grain = 0;
        CostChange change{key != nullptr ? *key : CostKey{}};
        const auto costs_in = [&](const std::vector<RunCosts>& runs) {
            std::vector<Cost> costs;
            for (const RunCosts& run : runs) {
                if (key == nullptr) {
                    costs.push_back(run.total);
                } else {
                    const auto found = run.costs.find(*key);
                    costs.push_back(found != run.costs.end() ? found->second : Cost{});
                }
                change.label = costs.back().label.empty() ? change.label : costs.back().label;
                grain = is_ratio ? grain_of_a_ratio : std::max(grain, run.grain);
            }
            return costs;
        };
        const std::array costs{costs_in(before_), costs_in(after_)};
        const bool is_count = before_.front().total.variance == 0 && after_.front().total.variance == 0;
        const DiffSide before(costs[0], grain, is_count);
        const DiffSide after(costs[1], grain, is_count);

        // What the runs scatter by, beyond sampling, raises the usual noise at once, and lowers it by degrees.
        const double freedom = before.runs + after.runs - 2;
        const double unexplained = std::max(before.scatter - (before.runs - 1) * before.sampling, 0.0) +
                                   std::max(after.scatter - (after.runs - 1) * after.sampling, 0.0);
        const double usual = is_ratio ? run_noise_ / 3 : run_noise_;
        const double between =
            std::max((runs_for_the_usual_noise * usual * usual + unexplained) / (runs_for_the_usual_noise + freedom),
                     ratio(unexplained, freedom));
        const double of_runs = between / before.runs + between / after.runs;
        const double variance = of_runs + before.sampling / before.runs + after.sampling / after.runs;
        // After Satterthwaite: only what the runs themselves tell is in doubt.
        const double doubt = ratio(of_runs, variance) * freedom / (runs_for_the_usual_noise + freedom);
        const double degrees = doubt > 0 ? std::min(freedom / (doubt * doubt), 1e3) : 1e3;
        const double reach = student_limit(chance, static_cast<std::size_t>(degrees)) * std::sqrt(variance);

        change.before = before.mean;
        change.after = after.mean;
        const double middle = (after.mean + grain / 2) / (before.mean + grain / 2);
        const double value = before.mean > 0 ? after.mean / before.mean : middle;
        const double lost_before = mean_lost(before_, key);
        const double lost_after = mean_lost(after_, key);
        if (lost_before == unknown_cost || lost_after == unknown_cost) {
            change.low = -1;
            change.high = unknown_cost;
            return change;
        }
        // Each end takes the worst case: all that one side lost was of this row, and nothing that the other lost.
        const double least = (after.mean + grain / 2) / (before.mean + lost_before + grain / 2);
        const double most = (after.mean + lost_after + grain / 2) / (before.mean + grain / 2);
        change.low = std::min(least * std::exp(-reach), value) - 1;
        change.high = std::max(most * std::exp(std::min(reach, 30.0)), value) - 1;
        return change;
    }

private:
    const std::vector<RunCosts>& before_;
    const std::vector<RunCosts>& after_;
    double run_noise_;
};

bool is_beyond_noise(const CostChange& change, double least_change, double least_amount) {
    const double difference = std::abs(change.after - change.before);
    return (change.low > 0 || change.high < 0) && difference >= least_change * change.before &&
           difference >= least_amount;
}

/// Code that was renamed, inlined or rewritten shows as one row that goes and another that grows.
void mark_replacements(Diff& diff) {
    constexpr double next_to_nothing = 0.03;
    const bool total_fell = diff.total.after < diff.total.before;
    if (diff.total.is_significant && !total_fell) {
        return;
    }
    std::map<CostKind, double> gone;
    for (const CostChange& row : diff.rows) {
        gone[row.key.kind] += row.after <= next_to_nothing * row.before ? row.before : 0;
    }
    for (CostChange& row : diff.rows) {
        const double growth = row.after - row.before;
        const bool is_new = row.before <= next_to_nothing * row.after;
        // The two sides may differ by their noise.
        const bool is_covered = growth <= (1 + 2 * diff.run_noise + diff.least_change) * gone[row.key.kind];
        if (row.is_significant && row.key.kind != CostKind::cache && growth > 0 &&
            (is_covered || (is_new && total_fell))) {
            row.is_significant = false;
            row.is_replacement = true;
            gone[row.key.kind] -= std::min(growth, gone[row.key.kind]);
        }
    }
}

} // namespace

Diff diff_runs(std::vector<RunCosts> before, std::vector<RunCosts> after, const DiffSettings& settings) {
    constexpr double chance = 0.05;
    Diff diff{before.front().unit, before.front().method, before.size(), after.size(), 0, settings.least_change};
    std::vector<RunCosts*> runs;
    for (std::vector<RunCosts>* const side : {&before, &after}) {
        for (RunCosts& run : *side) {
            if (run.method != diff.method) {
                throw Error("{} has {}, and {} has {}; record them the same way", before.front().name,
                            diff.method.empty() ? "no samples" : diff.method, run.name,
                            run.method.empty() ? "no samples" : run.method);
            }
            runs.push_back(&run);
            diff.run_noise = settings.run_noise.value_or(std::max(diff.run_noise, run.run_noise));
        }
    }
    bound_unlike_extents(runs);
    for (const RunCosts* const run : runs) {
        add_new_texts(run->notes, diff.notes);
        add_new_texts(run->warnings, diff.warnings);
        add_new_texts(run->losses, diff.losses);
        diff.allows_for_losses = diff.allows_for_losses || run->lost > 0;
    }
    match_allocations(runs);

    const ChangeEstimator estimator(before, after, diff.run_noise);
    diff.total = estimator.estimate(nullptr, chance);
    diff.total.is_significant = is_beyond_noise(diff.total, settings.least_change, 0);
    const double least_amount = least_share * std::max(diff.total.before, diff.total.after);
    std::map<CostKey, std::pair<std::size_t, double>> seen;
    for (const RunCosts* const run : runs) {
        for (const auto& [key, cost] : run->costs) {
            auto& [count, most] = seen[key];
            ++count;
            most = std::max(most, cost.amount);
        }
    }
    // A curve ends where its run's data does.
    std::erase_if(seen, [&](const auto& entry) {
        return entry.first.kind == CostKind::cache && entry.second.first < runs.size();
    });
    const auto least_for = [&](const CostKey& key) {
        return key.kind == CostKind::cache ? least_ratio_change : least_amount;
    };
    // Rows that are too small ever to be significant don't count against the others.
    const auto tested =
        std::ranges::count_if(seen, [&](const auto& entry) { return entry.second.second >= least_for(entry.first); });
    for (const auto& [key, use] : seen) {
        CostChange& row = diff.rows.emplace_back(
            estimator.estimate(&key, chance / static_cast<double>(std::max<std::ptrdiff_t>(tested, 1))));
        row.is_significant = is_beyond_noise(row, settings.least_change, least_for(key));
    }
    std::ranges::stable_sort(diff.rows, std::greater(), [](const CostChange& row) {
        return row.key.kind == CostKind::cache ? 0 : std::max(row.before, row.after);
    });
    mark_replacements(diff);
    return diff;
}

void fold_noise(Diff& diff) {
    constexpr double worth_a_row = 0.05;
    const double least = worth_a_row * std::max(diff.total.before, diff.total.after);
    const std::size_t folded = std::erase_if(diff.rows, [least](const CostChange& row) {
        return row.key.kind != CostKind::cache && !row.is_significant && !row.is_replacement &&
               std::max(row.before, row.after) < least;
    });
    if (folded > 0) {
        diff.notes.push_back(
            fmt::format("{} small rows changed by no more than noise, and are left out.", format_count(folded)));
    }
}

Gate judge(const Diff& diff, double limit) {
    if (diff.total.before == 0 && diff.total.after == 0) {
        return Gate::inconclusive;
    }
    if (diff.total.low > limit) {
        return Gate::regression;
    }
    return diff.total.high <= limit ? Gate::passed : Gate::inconclusive;
}

} // namespace memsample
