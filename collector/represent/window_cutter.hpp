#pragma once

#include "codec/trace_rows.hpp"
#include "store/format.hpp"

#include <functional>
#include <optional>

namespace memsample {

/// A stretch of a thread's probe that is to be kept.
struct WindowPlan {
    std::uint64_t begin = 0; ///< with `end`, in rows
    std::uint64_t end = 0;
    std::uint64_t iterations = 0;
    std::size_t routine = 0;
    double traced_rows = 0;  ///< of the probe's own, that it stands for
    double native_share = 0; ///< of what its routine did untraced, that it stands for
};

/// Its row lacks all that depends on the rest of the run.
struct CutWindow {
    DetailWindow row;
    std::vector<Chunk> chunks;
};

/// Cuts a window for each of the plans, which are in order, with ids from `first_id` on. An access whose line the probe
/// had not seen is given `unseen_distance`, unless the probe had seen more lines than that. With none, the probe
/// started with its thread, and such an access is the first to its line. `give_way` is called before each chunk, and
/// may wait.
std::vector<CutWindow> cut_windows(
    const std::vector<Chunk>& chunks, const std::vector<WindowPlan>& plans, Id first_id,
    std::optional<std::uint64_t> unseen_distance, const SiteAccesses& sites,
    const std::function<void()>& give_way = [] {});

} // namespace memsample
