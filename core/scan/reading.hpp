#pragma once

#include "scan/batch.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// An accumulator with its selection, as the scan sees any of them.
class Reading {
public:
    /// Portions of rows are dealt to so many copies of an accumulator in turn, however many cores there are. The copies
    /// are merged in their order, so no result depends on the cores or on their timing.
    static constexpr std::size_t lanes = 16;

    Reading(Selection selected, StreamChoice chosen, Needs needed)
        : selection(std::move(selected)), streams(std::move(chosen)), needs(std::move(needed)) {}
    virtual ~Reading() = default;

    /// Only different lanes may be called at once. One that needs an order has only lane 0.
    virtual void add(std::size_t lane, const Batch& batch) = 0;
    virtual void merge_lanes() = 0;
    virtual bool takes_folded(TimeSpan times) const = 0;

    const Selection selection;
    const StreamChoice streams;
    const Needs needs;
};

} // namespace memsample
