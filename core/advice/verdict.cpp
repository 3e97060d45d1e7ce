#include "advice/verdict.hpp"

#include "advice/blind_spots.hpp"
#include "advice/page_faults.hpp"
#include "analysis/running_time.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Of the whole run; 0 if cycles were not counted.
double instructions_a_cycle(const Tables& tables) {
    return tables.counters.empty() ? 0 : ratio(tables.counters.back().instructions, tables.counters.back().cycles);
}

ground::LoadsPastL2 loads_past_l2(const CodeMeasure& loads) {
    if (loads.total().weight == 0) {
        return {};
    }
    return {MeasuredShare{share_past_l2(loads.total()), loads.streams()}};
}

void add_pace(MemoryVerdict& verdict, const Tables& tables) {
    if (const double pace = instructions_a_cycle(tables); pace > 0) {
        verdict.grounds.emplace_back(ground::Pace{pace});
    }
}

Share share_missing_l1(const CodeMeasure& stores) {
    return share_of(stores.total().l1_miss_amount, stores.total().store_amount);
}

ground::StoresMissingL1 stores_missing_l1(const CodeMeasure& stores) {
    return {share_missing_l1(stores), ratio(stores.total().l1_misses, stores.total().samples)};
}

/// The share of the working time that goes to waiting for memory, in each case.
Estimate waiting_share(const Evidence& evidence, const LoopDiagnosis& loops, bool counts_faults) {
    const CodeMeasure& timer = loops.measure();
    const double faults = counts_faults ? time_in_faults(evidence) : 0;
    double contended = 0;
    for (const SharedLine& line : timer.sharing().lines) {
        contended += line.tally.weight;
    }
    std::vector<double> shares;
    for (const double waiting : loops.waiting_time()) {
        shares.push_back(std::min(ratio(waiting + contended + faults, loops.working_time() + faults), 1.0));
    }
    // The samples have an error of their own.
    const Estimate modelled = estimate_from(std::move(shares));
    const double samples =
        effective_samples(timer.total().weights()) * ratio(loops.working_time() + faults, timer.total().weight);
    const Share sampled = wilson_interval(modelled.value, std::max(samples, 1.0));
    return {modelled.value,
            std::max(modelled.value - std::hypot(modelled.value - modelled.low, modelled.value - sampled.low), 0.0),
            std::min(modelled.value + std::hypot(modelled.high - modelled.value, sampled.high - modelled.value), 1.0)};
}

MemoryVerdict judge_by_time(const Evidence& evidence, const LoopDiagnosis& loops,
                            const std::vector<Finding>& findings) {
    constexpr double telling_speedup = 1.3;
    Estimate best{1, 1, 1};
    bool has_faults = false;
    for (const Finding& finding : findings) {
        has_faults = has_faults || std::holds_alternative<finding::PageFaults>(finding.what);
        if (finding.speedup && !std::holds_alternative<finding::Spinning>(finding.what)) {
            best = {0, std::max(best.low, finding.speedup->low), std::max(best.high, finding.speedup->high)};
        }
    }
    const Estimate waiting = waiting_share(evidence, loops, has_faults);
    const double unclear = ratio(loops.unclear_time(), loops.working_time());
    const bool leaves_out_spinning = std::ranges::any_of(
        loops.loops(), [&](const StudiedLoop& loop) { return loop.spins && loop.time > loops.working_time() / 20; });
    MemoryVerdict verdict{
        .grounds = {ground::WaitingTime{{waiting.value, waiting.low, waiting.high}, leaves_out_spinning}}};
    if ((waiting.value >= much_time && waiting.low >= little_time) || best.low >= telling_speedup) {
        verdict.is_memory_bound = Answer::yes;
    } else if (waiting.value + unclear <= little_time && waiting.high + unclear < much_time &&
               best.high < telling_speedup) {
        verdict.is_memory_bound = Answer::no;
    } else if (unclear > 0.05) {
        verdict.grounds.emplace_back(ground::UnclearTime{unclear});
    }
    if (const CodeMeasure* const loads = evidence.loads()) {
        verdict.grounds.emplace_back(loads_past_l2(*loads));
    }
    add_pace(verdict, evidence.profile().tables());
    return verdict;
}

/// A timer sample is placed at an access only if its registers were recorded, as those of perf's files seldom are.
bool sees_accesses(const Evidence& evidence) {
    const Tally& total = evidence.time()->total();
    return total.loads + total.stores > 0 || !evidence.profile().tables().run.imported;
}

/// A sample at a frequency that was recorded without its period weighs 1, which says nothing of how many it stands for.
bool lacks_periods(const Tables& tables, const CodeMeasure& loads) {
    // Slow loads may really be so rare that each is sampled, but stores never are.
    const Tally& total = loads.total();
    const bool all_weigh_one = total.load_amount.sum == static_cast<double>(total.loads) &&
                               total.store_amount.sum == static_cast<double>(total.stores);
    return all_weigh_one && tables.run.imported && tables.streams[loads.streams().streams.front()].frequency != 0;
}

/// With no timer, the wait of the loads is set against the time that their threads ran.
MemoryVerdict judge_by_wait(const Evidence& evidence, const Job& job) {
    const Tables& tables = evidence.profile().tables();
    const CodeMeasure& loads = *evidence.loads();
    const CodeMeasure* const timer = evidence.well_sampled_time();
    const RunningTime running =
        timer != nullptr ? RunningTime{timer->total().weight}
                         : estimate_running_time(evidence.profile(), evidence.selection(), loads.streams(), job);
    MemoryVerdict verdict{.grounds = {loads_past_l2(loads)}};
    if (running.nanoseconds == 0 || (loads.total().weight > 0 && lacks_periods(tables, loads))) {
        verdict.grounds.emplace_back(ground::Limit::no_periods);
        return verdict;
    }
    const double wait = ratio(loads.total().weight, assumed_cycles_a_nanosecond * running.nanoseconds);
    const double telling = telling_wait(loads.streams().traits);
    Share far = share_past_l2(loads.total());
    // Without levels, any of the wait may be for a hit in L3.
    far.high = loads.total().has_levels() ? far.high : 1;
    const bool is_mostly_near = far.high <= little_time && far.high * wait <= telling / 2;
    const bool is_negligible = far.high * wait <= negligible_wait && (!running.may_include_sleep || wait == 0);
    if (far.low * wait >= telling) {
        verdict.is_memory_bound = Answer::yes;
    } else if (is_mostly_near || is_negligible) {
        verdict.is_memory_bound = Answer::no;
    }
    // Periods in cycles still tell much wait from little, but not how much.
    if (far.value * wait != 0 && !tables.streams[loads.streams().streams.front()].counts_cycles) {
        verdict.grounds.emplace_back(ground::WaitAgainstTime{far.value * wait, running.may_include_sleep,
                                                             times_every_miss(loads.streams().traits)});
    }
    return verdict;
}

/// By their number, or by their samples. At a frequency those are spread by time, and so show a slow loop that makes
/// few of the stores.
bool many_stores_miss(const CodeMeasure& stores) {
    constexpr double few = 0.05;
    const auto samples = static_cast<double>(stores.total().samples);
    return share_missing_l1(stores).high > few ||
           wilson_interval(ratio(stores.total().l1_misses, samples), samples).high > few;
}

MemoryVerdict judge_by_loads(const Evidence& evidence, const Job& job) {
    const CodeMeasure& loads = *evidence.loads();
    const Share far = share_past_l2(loads.total());
    const bool is_wait = loads.streams().weighing.is_wait();
    // With no latencies, only hardly any loads from beyond L2, or none among many, tell anything.
    const double hardly_any_loads = far.value == 0 ? 0.01 : 0.002;
    MemoryVerdict verdict =
        is_wait ? judge_by_wait(evidence, job)
                : MemoryVerdict{far.high < hardly_any_loads ? Answer::no : Answer::unknown, {loads_past_l2(loads)}};

    // Loads that don't wait prove nothing of a program that waits for its stores.
    if (const CodeMeasure* const stores = evidence.stores(); stores != nullptr && stores->total().samples > 0) {
        verdict.grounds.emplace_back(stores_missing_l1(*stores));
        if (verdict.is_memory_bound == Answer::no && many_stores_miss(*stores)) {
            verdict.is_memory_bound = Answer::unknown;
        }
    } else if (verdict.is_memory_bound == Answer::no) {
        verdict.grounds.emplace_back(ground::Limit::only_loads);
    }

    const double pace = instructions_a_cycle(evidence.profile().tables());
    if (pace >= 2) {
        verdict.is_memory_bound = Answer::no;
    } else if (pace > 0 && pace < 1 && far.low >= (is_wait ? 0.5 : 0.03)) {
        verdict.is_memory_bound = Answer::yes;
    }
    add_pace(verdict, evidence.profile().tables());
    return verdict;
}

} // namespace

MemoryVerdict judge_memory(const Evidence& evidence, const LoopDiagnosis& loops, const std::vector<Finding>& findings,
                           const Job& job) {
    // A program that is nearly always in a page fault draws few samples.
    const bool has_samples =
        evidence.well_sampled_time() != nullptr || time_in_faults(evidence) > loops.working_time() + noticeable_time;
    if (has_samples && loops.measure().streams().traits.is_timed && sees_accesses(evidence)) {
        return judge_by_time(evidence, loops, findings);
    }
    const CodeMeasure& main = evidence.main();
    if (main.total().samples < samples_for_a_verdict) {
        return {.grounds = {ground::TooFewSamples{main.total().samples}}};
    }
    if (evidence.loads() != nullptr && (main.total().has_levels() || main.streams().weighing.is_wait())) {
        return judge_by_loads(evidence, job);
    }
    if (evidence.stores() != nullptr && evidence.stores()->total().has_levels()) {
        return {.grounds = {stores_missing_l1(*evidence.stores()), ground::Limit::only_stores}};
    }
    return {
        .grounds = {main.streams().traits.is_trace ? ground::Limit::only_accesses : ground::Limit::no_sign_of_waiting}};
}

} // namespace memsample
