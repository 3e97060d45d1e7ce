#include "advice/loop_time.hpp"

#include <cmath>

namespace memsample {
namespace {

/// A core has room for about so many instructions behind one that waits, and for so many misses.
constexpr double instructions_in_flight = 300;
constexpr double most_misses_in_flight = 10;
constexpr double page_walkers = 2.5;

/// The times of a round: of its instructions, and of the accesses that those can run beside.
struct RoundTime {
    double core = 0;
    double memory = 0;

    /// The longer one decides, but they never overlap in full.
    double whole() const { return std::hypot(core, memory); }
};

/// Moves both parts until they make the measured time. The one that is less sure, and the larger one, move more.
RoundTime fitted_to(RoundTime round, double measured) {
    constexpr double core_variance = 0.25 * 0.25;
    constexpr double memory_variance = 0.5 * 0.5;
    for (int step = 0; step < 4; ++step) {
        const double whole = round.whole();
        const double of_core = std::pow(round.core / whole, 2);
        const double of_memory = 1 - of_core;
        const double error =
            std::log(measured / whole) / (core_variance * of_core * of_core + memory_variance * of_memory * of_memory);
        round = {round.core * std::exp(error * core_variance * of_core),
                 round.memory * std::exp(error * memory_variance * of_memory)};
    }
    return round;
}

/// Where bursts have seen the misses, a round that is much quicker than the model tells of a quicker machine, and not
/// of fewer misses. Its core is then quicker too, by up to a little more than twice.
RoundTime on_this_machine(RoundTime typical, double measured, const StudiedLoop& loop) {
    constexpr double common_part = 0.6;
    const bool has_seen_misses = std::ranges::any_of(loop.uses, &DataUse::is_modelled);
    const double factor =
        has_seen_misses ? std::clamp(std::pow(measured / typical.whole(), common_part), 0.45, 1.0) : 1;
    return fitted_to({typical.core * factor, typical.memory * factor}, measured);
}

/// What each access of one use costs, before the change and after it.
std::pair<double, double> costs_of(const StudiedLoop& loop, std::size_t use, const ChangedLoop& changed,
                                   const Case& one) {
    const double before = time_of_access(loop.uses[use].traffic, loop, one).all();
    const double modelled = time_of_access(changed.traffic[use], loop, one).all();
    if (modelled >= before) {
        return {before, before};
    }
    const double after = std::min(modelled * changed.changed_cost.at(one.luck[0]), before);
    return {before, after + (before - after) * changed.remaining.at(one.luck[0])};
}

double saved_in_plain_loop(const StudiedLoop& loop, const ChangedLoop& changed, const Case& one) {
    RoundTime modelled{core_time(loop, one)};
    double memory_after = 0;
    double blamed = 0;
    for (std::size_t use = 0; use < loop.uses.size(); ++use) {
        const auto [before, after] = costs_of(loop, use, changed, one);
        modelled.memory += loop.uses[use].traffic.per_round * before;
        memory_after += loop.uses[use].traffic.per_round * after;
        blamed += before > 0 ? loop.uses[use].tally.weight : 0;
    }
    if (modelled.memory == 0) {
        return 0;
    }
    const RoundTime now =
        loop.round_time > 0.0 ? on_this_machine(modelled, *loop.round_time * one.pace, loop) : modelled;
    // What the fit says of today's misses says little of those of another kind.
    const double kept = memory_after / modelled.memory;
    const RoundTime after{core_time(loop, one, changed.breaks_chain) * now.core / modelled.core *
                              changed.core.at(one.luck[1]),
                          memory_after * std::pow(now.memory / modelled.memory, 0.3 + 0.7 * kept)};
    const double saved = loop.time * (1 - after.whole() / now.whole());
    // With no pace to go by, the samples must at least be at the accesses. Some land just beside them. The others are
    // at arithmetic, which only the end of a chain may make quicker.
    const double at_accesses = std::min(saved, 2 * blamed + loop.time / 10);
    return loop.round_time ? saved : std::lerp(at_accesses, saved, changed.breaks_chain ? 1 - one.luck[1] : 0);
}

/// Where branches or calls hide how fast a loop could run, the time of each use is that of the samples at it.
double saved_at_accesses(const StudiedLoop& loop, const ChangedLoop& changed, const Case& one) {
    double saved = 0;
    double blamed = 0;
    double at_changed = 0;
    for (std::size_t index = 0; index < loop.uses.size(); ++index) {
        const DataUse& use = loop.uses[index];
        const auto [before, after] = costs_of(loop, index, changed, one);
        // A hit draws samples too, above all just after a branch that was not foreseen.
        const double of_a_hit = use.waits_for_sure ? 0 : 4 * one.penalties.cycle * one.core;
        blamed += use.tally.weight;
        at_changed += after < before ? use.tally.weight : 0;
        saved += use.tally.weight * ratio(before - after, before + of_a_hit);
    }
    // Some of the samples of a wait land on the instructions just after the access.
    const double unblamed = loop.time - std::min(blamed, loop.time);
    saved += ratio(saved, blamed) * std::min(unblamed / 2, blamed / 3) * one.luck[1];
    // A remedy that changes the instructions reaches only those around its accesses.
    const double in_reach = std::max(std::min(loop.time, 1.3 * at_changed) - saved, 0.0);
    return saved + in_reach * std::max(1 - changed.core.at(one.luck[0]), 0.0);
}

} // namespace

double core_time(const StudiedLoop& loop, const Case& one, bool breaks_chain) {
    const std::uint32_t hundredths = std::max(loop.shape->issue_cycles, breaks_chain ? 0 : loop.shape->chained_cycles);
    return std::max(hundredths, 1U) / 100.0 * one.penalties.cycle * one.core;
}

double overlap_of(const Traffic& traffic, const StudiedLoop& loop) {
    // A branch that is not foreseen, or the length of a call, keeps the next misses out of reach.
    constexpr double past_branches = 1.5;
    if (traffic.is_chained) {
        return 1;
    }
    if (traffic.is_fetched_ahead) {
        return most_misses_in_flight;
    }
    const bool is_regular = loop.shape != nullptr && !loop.shape->calls && loop.shape->branches <= 1;
    const double in_reach = loop.shape != nullptr ? ratio(instructions_in_flight * traffic.per_round * traffic.rates.l1,
                                                          loop.shape->instructions)
                                                  : 1;
    return std::clamp(in_reach, 1.0, is_regular ? most_misses_in_flight : past_branches);
}

AccessTime time_of_access(const Traffic& traffic, const StudiedLoop& loop, const Case& one) {
    const Penalties& costs = one.penalties;
    const MissRates& rates = traffic.rates;
    const double overlap = traffic.is_chained ? 1 : std::max(overlap_of(traffic, loop) * one.overlap, 1.0);
    const double in_ram = std::max(1 - costs.usable_l3_bytes / std::max(traffic.footprint, 1.0), 0.0);
    const double far_latency = std::lerp(costs.l3_latency, costs.ram_latency, in_ram);
    // A line that was written goes back too.
    const double both_ways = traffic.is_written ? 1.4 : 1;
    const auto line_time = [&](double in_order, double latency) {
        return both_ways * std::lerp(std::max(latency / overlap, in_order), in_order, rates.prefetched);
    };
    const double near_line = line_time(costs.l2_line, costs.l2_latency);
    // The lines that crowd one set are fetched nearly one by one.
    const double crowded_line = std::max(near_line, both_ways * costs.l2_latency / 2);
    const double near_misses = std::max(rates.l1 - rates.l2, 0.0);
    const double crowded = std::min(near_misses, rates.l1_conflicts);
    // Prefetchers run ahead across pages, and bring the translations along.
    const double walk = costs.page_walk / std::min(overlap, page_walkers) * (1 - 0.8 * rates.prefetched);
    return {.near = crowded * crowded_line + (near_misses - crowded) * near_line,
            .far = rates.l2 * line_time(std::lerp(costs.l3_line, costs.ram_line, in_ram), far_latency),
            .tlb = rates.first_tlb * (traffic.is_chained ? 7 : 1) * costs.cycle + rates.page_walks * walk,
            .split = rates.splits * costs.split_access * (traffic.is_written ? 2 : 1)};
}

double modelled_round_time(const StudiedLoop& loop, const Case& one) {
    RoundTime round{core_time(loop, one)};
    for (const DataUse& use : loop.uses) {
        round.memory += use.traffic.per_round * time_of_access(use.traffic, loop, one).all();
    }
    return round.whole();
}

ChangedLoop::ChangedLoop(const StudiedLoop& loop) {
    std::ranges::transform(loop.uses, std::back_inserter(traffic), &DataUse::traffic);
}

double time_saved(const StudiedLoop& loop, const ChangedLoop& changed, const Case& one) {
    return std::max(loop.is_plain ? saved_in_plain_loop(loop, changed, one) : saved_at_accesses(loop, changed, one),
                    0.0);
}

double time_waiting(const StudiedLoop& loop, const Case& one) {
    ChangedLoop in_l1(loop);
    for (Traffic& traffic : in_l1.traffic) {
        traffic.rates = {};
    }
    return time_saved(loop, in_l1, one);
}

double time_contending(const StudiedLoop& loop, double weight, const Case& one) {
    constexpr std::uint32_t cycles_of_an_atomic = 1800;
    const bool is_atomic = loop.shape == nullptr || loop.shape->issue_cycles >= cycles_of_an_atomic;
    if (loop.is_plain && loop.round_time > 0.0 && weight <= loop.tally.weight) {
        const double alone = modelled_round_time(loop, one) * (is_atomic ? one.penalties.atomic_factor : 1);
        return std::min(loop.time, 2 * weight) * std::max(1 - alone / (*loop.round_time * one.pace), 0.0);
    }
    // An atomic operation waits for the line each time. Plain stores queue up, and may then hardly be slowed.
    return weight * (1 - (is_atomic ? FactorRange{0.06, 0.45} : FactorRange{0.1, 1}).at(one.luck[0]));
}

void give_modelled_time(StudiedLoop& loop, const Case& usual) {
    // Code with branches and calls makes about one access in so many cycles.
    constexpr double cycles_an_access = 2;
    const double accesses = loop.tally.weight;
    loop.time = accesses * cycles_an_access * usual.penalties.cycle;
    for (DataUse& use : loop.uses) {
        const double waiting = use.tally.weight * time_of_access(use.traffic, loop, usual).all();
        loop.time += waiting;
        use.tally.weight = use.tally.weight * cycles_an_access * usual.penalties.cycle + waiting;
    }
    if (loop.is_plain) {
        loop.time = accesses / loop.shape->accesses * modelled_round_time(loop, usual);
    }
}

} // namespace memsample
