#pragma once

// What sampling costs on this machine, measured on the calling thread in a few milliseconds.
// The measurements throw Unavailable if the event can't be opened.

#include "sources/plan.hpp"

namespace memsample {

/// After a second in which no task had an event, the kernel takes 10 to 20 ms over the first. A process that has
/// nothing else to do can start that wait early with this, which opens an event and closes it again.
void prepare_kernel_for_events();

/// Nanoseconds that one timer interrupt, with this event's sample, takes from a thread.
std::uint64_t measure_interrupt_cost(const Host& host, perf_event_attr timer);

struct FaultCosts {
    std::uint64_t fault = 0;  ///< nanoseconds for a first touch
    std::uint64_t sample = 0; ///< what sampling it adds
};
FaultCosts measure_fault_costs(const Host& host, perf_event_attr faults);

} // namespace memsample
