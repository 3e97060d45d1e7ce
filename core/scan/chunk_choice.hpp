#pragma once

// Which chunks one accumulator needs. That is decided from their summaries, with no row read.

#include "scan/batch.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// Both lists go by the chunks' places in Session::sample_chunks.
struct ChunkChoice {
    /// 0 for a chunk whose rows it doesn't get. Otherwise 1, or more in a draw.
    std::vector<float> stands_for;
    /// The chunks of a trace that ThreadHistories must see. They include the past of the selected threads.
    std::vector<char> in_history;
};

ChunkChoice choose_chunks(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                          const Needs& needs, bool needs_history, const Job& job);

/// Whether a draw would leave out most of the selection's chunks. If not, a scan ignores it.
bool is_worth_a_draw(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Draw& draw,
                     const Job& job);

/// As find_trace_owners gives them. The profile keeps them.
const std::vector<TraceOwner>& trace_owners(const Profile& profile, const Job& job);

} // namespace memsample
