#include "scan/stream_choice.hpp"

#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// From the least fit to the fittest.
enum class Fitness : std::uint8_t { elsewhere, other, faults, stores_alone, timer, ibs, pebs, best };

/// The part of the selected time that a representative trace's windows cover.
double window_cover(const Profile& profile, const Selection& selection) {
    const Range time = selected_time(profile, selection);
    std::uint64_t covered = 0;
    for (const DetailWindow& window : trace_windows(profile.tables())) {
        const std::uint64_t begin = std::max(profile.elapsed(window.start), time.begin);
        const std::uint64_t end = std::min(profile.elapsed(window.end) + 1, time.end);
        if (begin < end && (selection.phase_times.empty() || any_touches(selection.phase_times, begin, begin))) {
            covered += end - begin;
        }
    }
    return ratio(covered, time.end - time.begin);
}

Fitness exact_fitness(const Profile& profile, const Selection& selection, const Stream& stream, Purpose purpose) {
    // Outside its windows a run has only its samples.
    constexpr double cover_for_a_picture = 0.2;
    if (traits_of(stream).is_windowed &&
        window_cover(profile, selection) <= (purpose == Purpose::picture ? cover_for_a_picture : 0)) {
        return Fitness::elsewhere;
    }
    // All ranks have samples, so those are better than a trace that leaves some out, unless only a trace will do.
    if (const StandIns stand_ins(profile.tables(), selection);
        stand_ins.lacks_windows() || (!stand_ins.left_out().empty() && purpose != Purpose::addresses) ||
        (stand_ins.has_shared_windows() && purpose == Purpose::picture)) {
        return Fitness::elsewhere;
    }
    const bool is_best = purpose == Purpose::addresses || purpose == Purpose::picture ||
                         (purpose == Purpose::shares && stream.source == Source::trace);
    return is_best ? Fitness::best : Fitness::other;
}

Fitness fitness(const Profile& profile, const Selection& selection, const Stream& stream, Purpose purpose) {
    switch (stream.source) {
    case Source::bursts:
    case Source::trace:
        return exact_fitness(profile, selection, stream, purpose);
    case Source::pebs:
    case Source::ibs: {
        // Where no load was slow enough to be sampled, the timer says more of the cost than the stores do.
        const bool has_stores_alone = stream.unit == Unit::accesses && profile.census().of({&stream.id, 1}).loads == 0;
        if (has_stores_alone && selection.kind != AccessKind::store && purpose != Purpose::levels) {
            return Fitness::stores_alone;
        }
        return stream.source == Source::pebs ? Fitness::pebs : Fitness::ibs;
    }
    case Source::timer:
        return purpose == Purpose::time ? Fitness::best : Fitness::timer;
    case Source::faults:
        return Fitness::faults;
    default:
        return Fitness::other;
    }
}

/// Loads are weighed unless stores are asked for, or are all that there is.
Weighing weighing_for(const Profile& profile, const Selection& selection, const StreamChoice& choice) {
    if (!choice.traits.may_have_levels) {
        return {};
    }
    const StreamCensus::Counts counts = profile.census().of(choice.streams);
    const bool weighs_stores = selection.kind == AccessKind::store || (counts.loads == 0 && counts.stores > 0);
    const bool has_latencies = (weighs_stores ? counts.timed_stores : counts.timed_loads) > 0;
    if (!has_latencies && choice.unit != Unit::accesses) {
        return {};
    }
    return {weighs_stores ? AccessKind::store : AccessKind::load, has_latencies};
}

} // namespace

std::uint32_t StreamChoice::stream_bits() const {
    std::uint32_t bits = 0;
    for (const Id id : streams) {
        // A sample whose stream's description was lost may be in any chunk.
        bits |= id == 0 ? UINT32_MAX : stream_bit(id);
    }
    return bits;
}

Share StreamChoice::share_of(const Tally& part, const Tally& whole) const {
    const Share share = memsample::share_of(part.weights(), whole.weights());
    if (traits.is_windowed) {
        return window_error.range_of(share.value);
    }
    return traits.is_complete ? Share{share.value, share.value, share.value} : share;
}

void StreamChoice::ignore_latencies() {
    unit = weighing.by_latency ? Unit::accesses : unit;
    weighing.by_latency = false;
}

void StreamChoice::note_as_read(const StreamChoice& other) {
    std::erase_if(passed_over, [&](Id id) { return std::ranges::count(other.streams, id) > 0; });
}

StreamChoice all_streams(const Profile& profile, const Selection& selection) {
    StreamChoice choice;
    std::vector<std::string> present;
    for (const Stream& stream : profile.tables().streams) {
        present.push_back(fmt::format("{} ({})", name_of(stream.source), stream.event));
        if (selection.source.value_or(stream.source) == stream.source &&
            (selection.event.empty() || name_matches(selection.event, stream.event))) {
            choice.streams.push_back(stream.id);
        }
    }
    if (!selection.source && selection.event.empty()) {
        // Samples whose stream's description was lost to damage.
        choice.streams.push_back(0);
    } else if (choice.streams.empty()) {
        throw Error("no stream matches the selection; this session has: {}", join(present, ", "));
    }
    return choice;
}

StreamChoice streams_that(const Profile& profile, bool StreamTraits::*trait) {
    StreamChoice choice;
    for (const Stream& stream : profile.tables().streams) {
        if (stream.id != 0 && traits_of(stream).*trait) {
            choice.streams.push_back(stream.id);
            choice.source = stream.source;
            choice.traits = traits_of(stream);
            choice.unit = stream.unit;
            choice.reduction = stream.reduction;
        }
    }
    return choice;
}

std::uint64_t stored_samples(const Profile& profile, const StreamChoice& choice) {
    const std::uint32_t bits = choice.stream_bits();
    std::uint64_t samples = 0;
    for (const ChunkEntry& chunk : profile.session().sample_chunks()) {
        samples += (chunk.streams & bits) != 0 ? chunk.rows : 0;
    }
    return samples;
}

StreamChoice fittest_streams(const Profile& profile, const Selection& selection, Purpose purpose) {
    // Only hardware knows levels.
    purpose = selection.levels ? Purpose::levels : purpose;
    const IdTable<Stream>& streams = profile.tables().streams;
    std::uint32_t sampled = 0;
    for (const ChunkEntry& chunk : profile.session().sample_chunks()) {
        sampled |= chunk.streams;
    }
    const auto has_samples = [&](Id id) { return id != 0 && (sampled & stream_bit(id)) != 0; };
    const std::vector<Id> allowed = all_streams(profile, selection).streams;
    const Stream& best = streams[*std::ranges::max_element(allowed, {}, [&](Id id) {
        const Fitness fit = fitness(profile, selection, streams[id], purpose);
        // A trace that came out empty is the answer, and not a reason to show the timer's samples.
        const bool is_an_answer = streams[id].source == Source::trace && fit != Fitness::elsewhere;
        return std::pair(has_samples(id) || is_an_answer, fit);
    })];

    StreamChoice choice{
        .source = best.source, .traits = traits_of(best), .unit = best.unit, .reduction = best.reduction};
    choice.window_error = choice.traits.is_windowed ? WindowError(profile.tables()) : WindowError();
    choice.stand_ins = StandIns(profile.tables(), selection);
    for (const Id id : allowed) {
        const Stream& stream = streams[id];
        if (stream.source == best.source && stream.unit == best.unit &&
            (stream.unit == Unit::accesses || stream.event == best.event)) {
            choice.streams.push_back(id);
        } else if (has_samples(id) && is_exact(stream.source) == is_exact(best.source)) {
            choice.passed_over.push_back(id);
        }
    }
    choice.weighing = weighing_for(profile, selection, choice);
    choice.unit = choice.weighing.by_latency ? Unit::cycles : choice.unit;
    return choice;
}

StreamChoice fittest_streams_by_task(const Profile& profile, const Selection& selection) {
    const StreamChoice choice = fittest_streams(profile, selection);
    return choice.stand_ins.has_shared_windows() ? fittest_streams(profile, selection, Purpose::waits) : choice;
}

std::optional<StreamChoice> streams_of_wait(const Profile& profile, const Selection& selection) {
    StreamChoice choice = fittest_streams(profile, selection, Purpose::levels);
    const StreamCensus::Counts counts = profile.census().of(choice.streams);
    const bool asks_for_slow_loads =
        std::ranges::any_of(choice.streams, [&](Id id) { return profile.tables().streams[id].min_latency != 0; });
    // PEBS samples no fast load, and IBS times none.
    const bool had_no_slow_load =
        choice.source == Source::ibs ? counts.loads == counts.loads_from_l1 : asks_for_slow_loads && counts.loads == 0;
    if (choice.weighing.is_by_kind() && selection.kind != AccessKind::store && had_no_slow_load) {
        choice.weighing = {AccessKind::load, true};
        choice.unit = Unit::cycles;
    }
    return choice.weighing.by_latency ? std::optional(choice) : std::nullopt;
}

std::optional<StreamChoice> timer_beside(const Profile& profile, const Selection& selection,
                                         const StreamChoice& choice) {
    if (!is_hardware(choice.source)) {
        return std::nullopt;
    }
    const StreamChoice timer = fittest_streams(profile, selection, Purpose::time);
    return timer.source == Source::timer ? std::optional(timer) : std::nullopt;
}

std::optional<StreamChoice> stores_beside(const Profile& profile, const Selection& selection,
                                          const StreamChoice& choice) {
    if (selection.kind || choice.weighing.kind == AccessKind::store || is_exact(choice.source)) {
        return std::nullopt;
    }
    const StreamChoice stores = fittest_streams(profile, with_kind(selection, AccessKind::store), Purpose::levels);
    const bool has_stores = stores.weighing.kind == AccessKind::store && profile.census().of(stores.streams).stores > 0;
    return has_stores ? std::optional(stores) : std::nullopt;
}

} // namespace memsample
