#pragma once

// When a thread bursts, and for how long. A burst first paces the thread: it counts accesses at close
// to native speed, so that the recorder can tell how many the burst stands for. Then it records.
//
// Half of the budget buys short bursts at even steps of CPU time, which see every phase. The other half
// is saved up for long ones, which see far.

#include "tracer/context.hpp"

namespace memsample::agent {

/// At a tick, on the thread's own stack. False if it can't afford a burst yet.
bool plan_burst(Context& context);
void start_burst(Context& context);
/// The pace leaves out the time in the dispatcher, and so in translations and system calls.
void run_lap_clock(Context& context, bool runs);
/// When the cursor has reached its limit. False if the burst is over.
bool continue_burst(Context& context);
std::uint64_t burst_bytes_left(const Context& context);
void end_burst(Context& context);

} // namespace memsample::agent
