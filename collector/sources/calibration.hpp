#pragma once

// What sampling costs on this machine, measured on the calling thread in a few milliseconds.
// Both throw Unavailable if the event can't be opened.

#include "sources/plan.hpp"

namespace memsample {

/// Nanoseconds that one timer interrupt, with this event's sample, takes from a thread.
std::uint64_t measure_interrupt_cost(const Host& host, perf_event_attr timer);

struct FaultCosts {
    std::uint64_t fault = 0;  ///< nanoseconds for a first touch
    std::uint64_t sample = 0; ///< what sampling it adds
};
FaultCosts measure_fault_costs(const Host& host, perf_event_attr faults);

} // namespace memsample
