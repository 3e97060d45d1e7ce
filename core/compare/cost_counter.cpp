#include "compare/cost_counter.hpp"

#include <cmath>
#include <numeric>

namespace memsample {

void CostSums::operator+=(const CostSums& other) {
    amounts += other.amounts;
    std::ranges::transform(by_slice, other.by_slice, by_slice.begin(), std::plus());
}

Cost CostSums::cost(const StreamTraits& traits, std::string label) const {
    if (traits.is_complete) {
        return {amounts.sum, 0, 0, std::move(label)};
    }
    // The variance over time is from successive differences, but for the largest two, which are where its phase starts
    // and ends.
    std::array<double, slices - 1> steps{};
    for (std::size_t slice = 1; slice < slices; ++slice) {
        steps.at(slice - 1) = std::pow(by_slice.at(slice) - by_slice.at(slice - 1), 2) / 2;
    }
    std::ranges::sort(steps);
    // A burst stands for a stretch of time, and the code may have begun and ended anywhere in two of those.
    const double at_the_ends = traits.is_censored ? std::pow(std::ranges::max(by_slice), 2) / 6 : 0;
    return {amounts.sum, amounts.squares + at_the_ends, std::accumulate(steps.begin(), steps.end() - 2, at_the_ends),
            std::move(label)};
}

CostCounter::CostCounter(const Profile& profile, Range time, Amounts amounts, const SampleTyper* typer)
    : profile_(profile), time_(time), amounts_(amounts) {
    if (typer != nullptr) {
        fields_.emplace(*typer);
    }
}

Needs CostCounter::needs() const {
    Needs needs{{Field::time, Field::weight}, true};
    if (amounts_.misses != nullptr) {
        amounts_.misses->add_needs(needs);
    }
    return needs;
}

std::size_t CostCounter::slice_of(std::uint64_t time) const {
    const std::uint64_t elapsed = profile_.elapsed(time);
    const double place = ratio(elapsed - std::min(elapsed, time_.begin), time_.end - time_.begin);
    return static_cast<std::size_t>(std::min(place * CostSums::slices, CostSums::slices - 1.0));
}

double CostCounter::amount_of(const Batch& batch, std::size_t row) const {
    const auto weight = static_cast<double>(batch[Field::weight][row]);
    if (amounts_.misses == nullptr) {
        return weight * amounts_.scale;
    }
    if (!amounts_.misses->may_miss(batch, row)) {
        return 0;
    }
    MissTally tally;
    amounts_.misses->add_misses(tally, batch, row);
    return tally.misses(0);
}

void CostCounter::add(const Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row) {
        const double amount = amount_of(batch, row);
        if (amount == 0) {
            continue;
        }
        const TypedAccess field = fields_ ? fields_->field_of(batch, row) : TypedAccess{};
        CostSums& sums = cells_[{static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch.objects[row]),
                                 field.type, static_cast<Id>(field.offset), static_cast<Id>(field.offset >> 32)}];
        sums.amounts.add(amount);
        sums.by_slice[slice_of(batch[Field::time][row])] += amount;
    }
}

} // namespace memsample
