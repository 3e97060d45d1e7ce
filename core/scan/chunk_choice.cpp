#include "scan/chunk_choice.hpp"

#include "scan/row_filter.hpp"
#include "support/hash.hpp"

#include <stdexcept>

namespace memsample {
namespace {

/// For each chunk, whether it may have rows of the selected threads.
std::vector<char> chunks_of_threads(const Profile& profile, const Selection& selection, const Job& job) {
    const Session& session = profile.session();
    const std::vector<StoredChunk>& chunks = session.sample_chunks();
    const std::vector<char> threads = selected_threads(profile.tables(), selection);
    std::vector<char> passes(chunks.size(), 1);
    if (std::ranges::count(threads, 0) == 0) {
        return passes;
    }
    std::vector<char> files;
    for (const JoinedFile& file : session.joined_files()) {
        // Thread 0 is for the rows whose thread was lost, which any file may have.
        const auto is_selected = [&](Id thread) { return threads[thread] != 0; };
        files.push_back(is_selected(0) || std::ranges::any_of(file.to.threads.all(), is_selected) ? 1 : 0);
    }
    const bool has_trace = std::ranges::count(chunks, ChunkKind::accesses, &ChunkEntry::kind) > 0;
    const std::span<const TraceOwner> owners = has_trace ? trace_owners(profile, job) : std::span<const TraceOwner>();
    for (std::size_t index = 0; index < chunks.size(); ++index) {
        if (chunks[index].kind == ChunkKind::accesses) {
            passes[index] = threads[owners[index].thread];
        } else if (!files.empty()) {
            passes[index] = files[chunks[index].file];
        }
    }
    return passes;
}

/// The chunks that have selected rows, and those that come before them.
struct ChunksInReach {
    std::vector<std::size_t> selected;
    std::vector<std::size_t> earlier;
};

ChunksInReach chunks_in_reach(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                              const Job& job) {
    if (selection.phase && selection.phase_times.empty()) {
        throw std::logic_error("the times of the selected phase were not looked up");
    }
    const std::vector<StoredChunk>& chunks = profile.session().sample_chunks();
    const std::vector<char> of_threads = chunks_of_threads(profile, selection, job);
    const std::uint32_t stream_bits = streams.stream_bits();
    const Range time = stored_time_of(profile, selection);
    const auto touches_phase = [&](std::uint64_t first, std::uint64_t last) {
        return !selection.phase || any_touches(selection.phase_times, profile.elapsed(first), profile.elapsed(last));
    };
    ChunksInReach reach;
    for (std::size_t index = 0; index < chunks.size(); ++index) {
        const StoredChunk& chunk = chunks[index];
        const bool is_too_late = chunk.first_time >= time.end || !touches_phase(chunk.first_time, UINT64_MAX);
        if (of_threads[index] == 0 || (chunk.streams & stream_bits) == 0 || is_too_late) {
            continue;
        }
        const bool is_selected = chunk.last_time >= time.begin && touches_phase(chunk.first_time, chunk.last_time);
        (is_selected ? reach.selected : reach.earlier).push_back(index);
    }
    return reach;
}

/// How many chunks to draw from each slice; none if that would be half of them or more.
std::optional<std::size_t> draws_a_slice(const Profile& profile, const std::vector<std::size_t>& chunks,
                                         const Draw& draw) {
    std::uint64_t rows = 0;
    for (const std::size_t index : chunks) {
        rows += profile.session().sample_chunks()[index].rows;
    }
    const double wanted_chunks = ratio(draw.rows, rows) * static_cast<double>(chunks.size());
    const std::size_t count = std::max<std::size_t>(static_cast<std::size_t>(wanted_chunks) / draw.slices, 1);
    return 2 * count * draw.slices < chunks.size() ? std::optional(count) : std::nullopt;
}

/// Each drawn chunk stands for its share of its slice, so that weighted sums are right on average.
void draw_chunks(const Profile& profile, const Selection& selection, const std::vector<std::size_t>& chunks,
                 std::size_t slices, std::size_t count, std::vector<float>& stands_for) {
    const Range time = selected_time(profile, selection);
    std::vector<std::vector<std::size_t>> by_slice(slices);
    for (const std::size_t index : chunks) {
        const StoredChunk& chunk = profile.session().sample_chunks()[index];
        const std::uint64_t middle =
            std::clamp(profile.elapsed(chunk.first_time / 2 + chunk.last_time / 2), time.begin, time.end - 1);
        const double place = ratio(middle - time.begin, time.end - time.begin);
        by_slice[std::min(static_cast<std::size_t>(place * static_cast<double>(slices)), slices - 1)].push_back(index);
    }
    for (std::vector<std::size_t>& slice : by_slice) {
        std::ranges::sort(slice, {}, [&](std::size_t index) { return scramble(index + scramble(selection.seed)); });
        const std::size_t drawn = std::min(count, slice.size());
        for (const std::size_t index : std::span(slice).first(drawn)) {
            stands_for[index] = static_cast<float>(ratio(slice.size(), drawn));
        }
    }
}

} // namespace

const std::vector<TraceOwner>& trace_owners(const Profile& profile, const Job& job) {
    return profile.remember<std::vector<TraceOwner>>(job, [&] { return find_trace_owners(profile.session(), job); });
}

bool is_worth_a_draw(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Draw& draw,
                     const Job& job) {
    return draws_a_slice(profile, chunks_in_reach(profile, selection, streams, job).selected, draw).has_value();
}

ChunkChoice choose_chunks(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                          const Needs& needs, bool needs_history, const Job& job) {
    const std::vector<StoredChunk>& chunks = profile.session().sample_chunks();
    const ChunksInReach reach = chunks_in_reach(profile, selection, streams, job);
    ChunkChoice choice{std::vector<float>(chunks.size()), std::vector<char>(chunks.size())};
    const auto count = needs.draw ? draws_a_slice(profile, reach.selected, *needs.draw) : std::nullopt;
    if (needs.draw && count) {
        draw_chunks(profile, selection, reach.selected, needs.draw->slices, *count, choice.stands_for);
    } else {
        for (const std::size_t index : reach.selected) {
            choice.stands_for[index] = 1;
        }
        for (const std::size_t index : reach.earlier) {
            choice.in_history[index] = needs_history && chunks[index].kind == ChunkKind::accesses ? 1 : 0;
            choice.stands_for[index] = needs.unselected_rows && needs_history ? 1 : 0;
        }
    }
    for (const std::size_t index : reach.selected) {
        choice.in_history[index] = needs_history && choice.stands_for[index] != 0 ? 1 : 0;
    }
    return choice;
}

} // namespace memsample
