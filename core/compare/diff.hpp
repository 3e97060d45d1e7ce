// Whether costs differ beyond noise. docs/comparing.md gives the method.
#pragma once

#include "compare/run_costs.hpp"

namespace memsample {

struct DiffSettings {
    std::optional<double> run_noise; ///< in place of the method's own
    double least_change = 0.05;
};

struct CostChange {
    CostKey key;
    std::string label;
    double before = 0; ///< the mean of the runs
    double after = 0;
    double low = 0; ///< with `high`, the interval of after over before, less 1
    double high = 0;
    bool is_significant = false;
    bool is_replacement = false; ///< What it gained came from rows that are gone, so it is not worse.

    /// False where a run lacks a part of unknown size.
    bool is_bounded() const { return high != unknown_cost; }
};

struct Diff {
    CostUnit unit = CostUnit::seconds;
    std::string method;
    std::size_t runs_before = 0;
    std::size_t runs_after = 0;
    double run_noise = 0;
    double least_change = 0;
    CostChange total;
    std::vector<CostChange> rows; ///< the costliest first; caches by size
    std::vector<std::string> notes;
    std::vector<std::string> warnings; ///< of all the runs, like `losses`; see RunCosts
    std::vector<std::string> losses;
    bool allows_for_losses = false; ///< the intervals are wider for what a run lacks
};

/// Each side needs a run. Throws if their methods differ.
Diff diff_runs(std::vector<RunCosts> before, std::vector<RunCosts> after, const DiffSettings& settings);

/// Drops the rows that are small, and changed by no more than noise. A note counts them.
void fold_noise(Diff& diff);

enum class Gate : std::uint8_t { passed, regression, inconclusive };
template <> struct EnumNames<Gate> { static constexpr std::array names{"passed", "regression", "inconclusive"}; };

/// Whether the total has surely grown by more than `limit`, or surely not.
Gate judge(const Diff& diff, double limit);

} // namespace memsample
