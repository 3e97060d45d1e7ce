#include "profile/thread_histories.hpp"

#include "model/stream_traits.hpp"

#include <unistd.h>

namespace memsample {
namespace {

/// A window's first touch of a line is seldom the run's. The recorder knew the true distances of those, by site.
void draw_first_touches(DecodedChunk::Trace& trace) {
    std::map<Id, DistanceBag> bags;
    for (const FirstTouches& touches : trace.head.first_touches) {
        bags.try_emplace(touches.site, touches.distances, touches.site);
    }
    for (std::size_t row = 0; row < trace.distances.size() && !bags.empty(); ++row) {
        if (trace.distances[row] != DistanceCounter::first_touch) {
            continue;
        }
        if (const auto bag = bags.find(trace.head.sites[trace.numbers[row]].id); bag != bags.end()) {
            trace.distances[row] =
                static_cast<std::uint32_t>(std::min<std::uint64_t>(bag->second.draw(), DistanceCounter::first_touch));
        }
    }
}

} // namespace

std::uint64_t analysis_memory(const Session& session) {
    // A true trace of a stream over many gigabytes needs about a thousand times its size.
    const auto memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    return std::min(256 * mib + 2048 * session.file_bytes(), memory / 2);
}

ThreadHistories::ThreadHistories(const Session& session, Wants wants)
    : tables_(session.tables()), wants_(wants), budget_(analysis_memory(session)) {}

void ThreadHistories::add(DecodedChunk& chunk, bool wants_distances) {
    if (!chunk.is_trace() || chunk.rows == 0) {
        return;
    }
    const TraceHead& head = chunk.trace.head;
    History& history = histories_[head.thread];
    const bool wants_addresses = wants_.made_up_addresses || wants_distances;
    if (wants_addresses && traits_of(tables_.streams[head.stream]).makes_up_addresses) {
        make_up_addresses(chunk, history);
    }
    if (wants_distances) {
        measure_distances(chunk, history);
    }
}

void ThreadHistories::make_up_addresses(DecodedChunk& chunk, History& history) {
    DecodedChunk::Trace& trace = chunk.trace;
    if (!history.synthesiser) {
        history.synthesiser.emplace(wants_.seed + trace.head.thread, &budget_);
    }
    trace.made_up_regions.resize(chunk.rows);
    history.synthesiser->start(trace.head, trace.sizes);
    history.synthesiser->fill(std::span(trace.numbers).first(chunk.rows), trace.addresses, trace.made_up_regions);
}

void ThreadHistories::measure_distances(DecodedChunk& chunk, History& history) {
    DecodedChunk::Trace& trace = chunk.trace;
    // What ran between two windows is not known.
    if (std::exchange(history.window, trace.head.window) != trace.head.window || !history.distances) {
        history.distances.emplace(Keeps::distances, &budget_);
    }
    trace.distances.resize(chunk.rows);
    trace.fates.resize(chunk.rows);
    history.distances->measure_all({trace.addresses, trace.numbers, trace.sizes}, wants_.nearest_distance,
                                   trace.distances);
    draw_first_touches(trace);
}

} // namespace memsample
