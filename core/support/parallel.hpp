#pragma once

// The project's one use of oneTBB.

#include <cstddef>
#include <functional>
#include <vector>

namespace memsample {

/// One step of a pipeline, which is done to each item.
struct Stage {
    enum class Pace : bool {
        parallel, ///< Several items may be in the stage at once.
        in_order, ///< One item is in it at a time, from the first to the last.
    };

    Pace pace;
    std::function<void(std::size_t item)> work;
};

/// The cores that this process may run on, as far as it can start threads for them, and up to 16.
std::size_t usable_cores();

/// Passes the items from 0 up to `count` through the stages, on all cores. An item starts only when the one `depth`
/// before it has left the last stage, so the two can share their buffers. The first exception ends the run, and is
/// thrown again here.
void run_pipeline(std::size_t count, std::size_t depth, const std::vector<Stage>& stages);

} // namespace memsample
