#include "tracer/burst.hpp"

#include "base/process.hpp"
#include "tracer/output.hpp"

#include <algorithm>
#include <sys/resource.h>
#include <utility>

namespace memsample::agent {
namespace {

constexpr std::uint64_t one_mib = 1 << 20;
constexpr std::uint64_t short_burst_bytes = 128 << 10;
constexpr std::uint64_t first_long_burst_bytes = 4 * one_mib;
/// Segments that a long burst leaves to the short ones that follow it.
constexpr std::uint32_t spare_segments = 32;
/// The interrupt and the signal, which the thread's clock can't show.
constexpr std::int64_t tick_cost = 20'000;
/// The first lap has so many accesses. The others last about `lap_time`, within these bounds.
constexpr std::uint64_t fewest_lap_accesses = 6 << 10;
constexpr std::uint64_t most_lap_accesses = 64 << 10;
constexpr std::uint64_t lap_time = 40'000;
/// What it takes to copy a block and link it.
constexpr std::uint64_t translation_cost = 6'000;

/// Code that needs so many would cost more to pace than to record.
constexpr std::uint64_t most_lap_translations = 250;

std::uint64_t cpu_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/// Since the last call.
std::uint64_t new_faults(BurstState& burst) {
    rusage usage{};
    system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
    const auto faults = static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt);
    return faults - std::min(faults, std::exchange(burst.faults_at_mark, faults));
}

void earn_credit(BurstState& burst, std::uint64_t time) {
    Channel& shared = channel();
    // CPU time from before a pause was not watched, and earns nothing.
    if (shared.resumed_at > burst.last_resumption || time < burst.credited_until) {
        burst.credited_until = time - std::min(time, shared.settings.tick_period);
        burst.last_resumption = shared.resumed_at;
        burst.last_burst_end = burst.credited_until;
    }
    const auto earned =
        static_cast<std::int64_t>((time - burst.credited_until) / 1000 * shared.settings.budget_millionths / 1000) -
        tick_cost;
    burst.credited_until = time;
    // Short bursts that were skipped are not made up for, which would bunch them.
    burst.short_credit += earned / 2;
    burst.long_credit += earned / 2 + std::max<std::int64_t>(burst.short_credit - earned, 0);
    burst.short_credit = std::min(burst.short_credit, earned);
    shared.credit += earned;
}

/// Now and then a longer one, so that middling distances are seen in every phase too.
std::uint64_t next_short_burst(const BurstState& burst) {
    return short_burst_bytes * (burst.short_bursts % 8 == 7 ? 8 : 1);
}

/// Each is twice the one before, so that a short run gets some too.
std::uint64_t next_long_burst(const BurstState& burst) {
    return std::min(first_long_burst_bytes << std::min(burst.long_bursts, 8U), channel().longest_burst.load());
}

void start_lap(Context& context) {
    context.cursor = 0;
    const BurstStart& start = context.burst.start;
    const std::uint64_t accesses = start.paced_accesses * lap_time / std::max<std::uint64_t>(start.paced_time, 1);
    context.set_limit(std::clamp(accesses, fewest_lap_accesses, most_lap_accesses));
    context.burst.translations_before_lap = context.translations;
    context.burst.lap_time = 0;
}

/// The first lap is cold, and so is one that needed translations. But the later a lap is, the less it says of
/// the code in which the tick came. Returns whether pacing is over.
bool end_lap(Context& context) {
    constexpr std::uint32_t most_laps = 5;
    constexpr std::uint64_t harmless_translations = 2;
    // The system calls on the way to the dispatcher and back fall within the lap's time.
    constexpr std::uint64_t gate_time = 600;
    BurstState& burst = context.burst;
    burst.start.unrecorded += context.cursor;
    burst.start.paced_faults = new_faults(burst);
    const std::uint64_t translations = context.translations - burst.translations_before_lap;
    if (translations >= most_lap_translations) {
        // An access a nanosecond is usual for code that sprawls so.
        burst.start.paced_accesses = burst.start.paced_time = 1;
        return true;
    }
    burst.start.paced_accesses = context.cursor;
    const std::uint64_t in_gates = std::min(gate_time * (translations / 2 + 1), burst.lap_time / 2);
    burst.start.paced_time = std::max<std::uint64_t>(burst.lap_time - in_gates, 1);
    return ++burst.laps == most_laps || (burst.laps > 1 && translations <= harmless_translations);
}

/// What the burst has added to the thread's CPU time.
std::uint64_t estimate_cost(const Context& context, std::uint64_t elapsed) {
    constexpr std::uint64_t usual_bytes_per_access = 6;
    const BurstState& burst = context.burst;
    const std::uint64_t recorded =
        context.activity == Activity::bursting
            ? context.output.recorded_bytes - (burst.ends_at_bytes - burst.start.planned_bytes)
            : 0;
    const std::uint64_t accesses = burst.start.unrecorded + recorded / usual_bytes_per_access;
    // Pacing is itself slower than native code, so only a part of its pace is believed.
    const std::uint64_t native =
        accesses * burst.start.paced_time / std::max<std::uint64_t>(burst.start.paced_accesses, 1) * 2 / 3;
    // Code that makes few accesses takes long to fill a burst, but is hardly slowed.
    const std::uint64_t at_most = 100'000 + 6 * accesses + 10'000 * (context.translations - burst.translations_before);
    return std::min(elapsed - std::min(native, elapsed * 7 / 8), at_most);
}

} // namespace

bool plan_burst(Context& context) {
    constexpr std::int64_t most_shared_debt = 10'000'000;
    constexpr std::uint64_t longest_unseen = 40'000'000;
    const Channel& shared = channel();
    BurstState& burst = context.burst;
    burst.started_at = cpu_time();
    burst.translations_before = context.translations;
    earn_credit(burst, burst.started_at);
    // A longer wait for this tick was spent in the kernel.
    burst.native_time += std::min(burst.started_at - burst.native_since, shared.settings.tick_period);
    burst.native_since = burst.started_at;
    const std::uint64_t long_bytes = next_long_burst(burst);
    const std::uint64_t room =
        shared.settings.backlog_limit - std::min(shared.backlog.load(), shared.settings.backlog_limit);
    const bool is_in_debt = shared.credit <= -most_shared_debt;
    burst.is_long = !is_in_debt && burst.cost_per_mib != 0 &&
                    room * segment_bytes >= long_bytes + spare_segments * segment_bytes &&
                    burst.long_credit >= static_cast<std::int64_t>(burst.cost_per_mib * long_bytes / one_mib / 2);
    burst.start = {.native_time = burst.native_time,
                   .planned_bytes = burst.is_long ? long_bytes : next_short_burst(burst)};
    // The debts of many short threads, or of one long burst, must not hide a busy thread: the code that it runs then
    // would be missing from the counts.
    const bool is_overdue = burst.native_time >= longest_unseen;
    const bool can_afford = (burst.is_long || burst.short_credit >= 0) && (!is_in_debt || is_overdue);
    // Whatever is forced on a recorder that lags keeps it at work long after the program has ended. The thread's
    // last long burst doesn't count as lag.
    const bool is_forced =
        shared.settings.forces_bursts && shared.backlog < spare_segments + long_bytes / segment_bytes;
    return room * segment_bytes > burst.start.planned_bytes && (can_afford || is_forced);
}

void start_burst(Context& context) {
    context.activity = Activity::pacing;
    context.burst.start.native_cpu_time =
        context.burst.started_at - std::min(context.burst.started_at, context.burst.last_burst_end);
    context.burst.start.native_faults = new_faults(context.burst);
    context.burst.laps = 0;
    context.burst.lap_resumed_at = 0;

    write_piece(context, PieceKind::entered, nullptr, 0);
    start_lap(context);
}

void run_lap_clock(Context& context, bool runs) {
    BurstState& burst = context.burst;
    if (context.activity == Activity::pacing && runs != (burst.lap_resumed_at != 0)) {
        const std::uint64_t time = cpu_time();
        burst.lap_time += runs ? 0 : time - burst.lap_resumed_at;
        burst.lap_resumed_at = runs ? time : 0;
        if (context.translations - burst.translations_before_lap >= most_lap_translations) {
            context.set_limit(0);
        }
    }
}

bool continue_burst(Context& context) {
    BurstState& burst = context.burst;
    if (context.activity == Activity::bursting) {
        close_piece(context);
    } else if (!end_lap(context)) {
        start_lap(context);
        return true;
    } else if (write_piece(context, PieceKind::burst_start, &burst.start, sizeof burst.start)) {
        context.activity = Activity::bursting;
        burst.ends_at_bytes = context.output.recorded_bytes + burst.start.planned_bytes;
    } else {
        return false;
    }
    return burst_bytes_left(context) > 0 && open_piece(context, burst_bytes_left(context));
}

std::uint64_t burst_bytes_left(const Context& context) {
    return context.burst.ends_at_bytes - std::min(context.burst.ends_at_bytes, context.output.recorded_bytes);
}

void end_burst(Context& context) {
    constexpr std::uint64_t usual_cost_per_mib = 250'000;
    BurstState& burst = context.burst;
    close_piece(context);
    const std::uint64_t time = cpu_time();
    const BurstEnd end{estimate_cost(context, time - burst.started_at)};
    write_piece(context, PieceKind::burst_end, &end, sizeof end);
    // Copying code is paid for once, and must not leave a long stretch with no short burst.
    const std::uint64_t of_copying =
        std::min(end.cost, translation_cost * (context.translations - burst.translations_before));
    const std::uint64_t of_short = burst.is_long ? 0 : end.cost - of_copying;
    burst.short_credit -= static_cast<std::int64_t>(of_short);
    // Long bursts make nearly all of the recorder's work, which takes from the caches and cores that the program
    // shares.
    const std::uint64_t of_recorder = burst.is_long ? end.cost / 2 : 0;
    burst.long_credit -= static_cast<std::int64_t>(end.cost - of_short + of_recorder);
    channel().credit -= static_cast<std::int64_t>(end.cost);
    burst.cost_per_mib = burst.is_long             ? end.cost * one_mib / burst.start.planned_bytes + 1
                         : burst.cost_per_mib != 0 ? burst.cost_per_mib
                                                   : usual_cost_per_mib;
    ++(burst.is_long ? burst.long_bursts : burst.short_bursts);
    burst.credited_until = std::min(burst.started_at + end.cost, time);
    burst.native_since = burst.last_burst_end = time;
    new_faults(burst);
    // One that recorded nothing leaves its stretch to the next.
    burst.native_time = context.activity == Activity::bursting ? 0 : burst.native_time + (time - burst.credited_until);
}

} // namespace memsample::agent
