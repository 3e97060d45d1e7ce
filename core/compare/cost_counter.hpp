#pragma once

#include "analysis/layout/sample_typer.hpp"
#include "analysis/reuse/misses.hpp"
#include "compare/cost.hpp"

namespace memsample {

/// Amounts, with how they are spread over equal slices of time.
struct CostSums {
    static constexpr std::size_t slices = 64;

    WeightSum amounts;
    std::array<double, slices> by_slice{};

    void operator+=(const CostSums& other);

    /// A count has no variance.
    Cost cost(const StreamTraits& traits, std::string label) const;
};

/// Adds up what rows cost, by site, object and field.
class CostCounter {
public:
    /// A row's amount is its expected misses in the model's one cache, or else its weight times the scale.
    struct Amounts {
        double scale = 1;
        const MissModel* misses = nullptr;
    };

    /// Fields are told apart only with a typer.
    CostCounter(const Profile& profile, Range time, Amounts amounts, const SampleTyper* typer);

    Needs needs() const;
    void add(const Batch& batch);
    void merge(const CostCounter& other) { cells_.merge(other.cells_); }

    /// Calls `visit(site, object, field, sums)`.
    template <class Visit> void for_each_cell(Visit visit) const {
        cells_.for_each([&](const auto& key, const CostSums& sums) {
            const auto [site, object, type, low_offset, high_offset] = key;
            visit(site, object, TypedAccess{type, std::uint64_t{high_offset} << 32 | low_offset}, sums);
        });
    }

private:
    std::size_t slice_of(std::uint64_t time) const;
    double amount_of(const Batch& batch, std::size_t row) const;

    const Profile& profile_;
    Range time_;
    Amounts amounts_;
    std::optional<FieldFinder> fields_;
    CellMap<5, CostSums> cells_; ///< by site, object, type and the two halves of the offset
};

} // namespace memsample
