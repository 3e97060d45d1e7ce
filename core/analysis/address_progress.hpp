#pragma once

// Tells from a timer's samples whether code goes through its data in order, and how quickly.

#include "analysis/motions.hpp"

namespace memsample {

/// How a use's address moved from sample to sample.
struct AddressProgress {
    double rate = 0;       ///< in bytes a nanosecond; 0 unless it moved on steadily
    double usual_jump = 0; ///< in either direction; 0 if there are too few steps to tell
    double usual_time = 0;
};

AddressProgress progress_of(const Motion& motion, bool runs_backwards);

/// Code that gets through its data within a few samples seems to jump about. But if it keeps to the order of the
/// addresses, it lands equally far on each time, when that is counted round from the end to the start.
bool laps_in_order(const Motion& motion);

} // namespace memsample
