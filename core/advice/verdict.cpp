#include "advice/verdict.hpp"

#include "advice/access_traits.hpp"
#include "advice/loop_shape.hpp"
#include "analysis/running_time.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_line = 30;
/// A program is memory-bound with this much of its time at data beyond L2, and is not with this little.
constexpr double much_time = 0.4;
constexpr double little_time = 0.2;

bool times_every_miss(const StreamTraits& traits) {
    return !traits.is_precise || traits.samples_any_instruction;
}

/// The wait beyond L2, as a part of the running time, from which code is memory-bound. IBS stands for every load. PEBS
/// times one load at a time and skips the others, so a tenth as much is taken to say the same.
double telling_wait(const StreamTraits& traits) {
    return times_every_miss(traits) ? much_time : much_time / 10;
}

Share share_past_l2(const Tally& tally) {
    return share_of(tally.weight_past_l2, tally.weights());
}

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

/// Sorts the timer's samples by whether they are at data beyond L2. The hardware decides where it saw enough of a line
/// of code, and footprints and strides decide the rest.
class TimeJudge {
public:
    explicit TimeJudge(const Evidence& evidence) : evidence_(evidence), timer_(*evidence.time()) {
        for (const SharedLine& line : timer_.sharing().lines) {
            contended_[line.uses.front().object] += line.tally.weight;
        }
        for (const ScatteredWalk& walk : find_scattered_walks(evidence.profile(), timer_)) {
            scattered_.insert(walk.objects.begin(), walk.objects.end());
        }
        for (const Group& pair : timer_.pairs()) {
            if (pair.tally.loads + pair.tally.stores > 0) {
                add(pair);
            }
        }
    }

    MemoryVerdict verdict() const {
        const WeightSum all = timer_.total().weights();
        WeightSum possible = far_;
        possible += unclear_;
        MemoryVerdict verdict{.grounds = {ground::FarTime{{share_of(far_, all), timer_.streams()}}}};
        if (share_of(far_, all).low >= much_time) {
            verdict.is_memory_bound = Answer::yes;
        } else if (share_of(possible, all).high <= little_time) {
            verdict.is_memory_bound = Answer::no;
        } else if (unclear_.sum > 0.05 * all.sum) {
            verdict.grounds.emplace_back(ground::UnclearTime{ratio(unclear_.sum, all.sum)});
        }
        if (const CodeMeasure* const loads = evidence_.loads()) {
            verdict.grounds.emplace_back(loads_past_l2(*loads));
        }
        add_pace(verdict, evidence_.profile().tables());
        return verdict;
    }

private:
    static void add_part(WeightSum& sum, const Tally& tally, double part) {
        sum += {part * tally.weight, part * tally.squared_weight};
    }

    void add(const Group& pair) {
        const double shared_weight = std::min(contended_[pair.object], pair.tally.weight);
        contended_[pair.object] -= shared_weight;
        const double shared = ratio(shared_weight, pair.tally.weight);
        const bool is_of_stores = pair.tally.stores > pair.tally.loads;
        if (loads_go_far(pair.site) || (is_of_stores && stores_go_far(pair.site))) {
            add_part(far_, pair.tally, 1);
            return;
        }
        add_part(far_, pair.tally, shared);
        if (!is_of_stores && loads_stay_near(evidence_, pair.site)) {
            return;
        }
        const AccessTraits traits(evidence_.profile(), timer_.breakdown(), pair);
        if (traits.is_beyond_l2.value_or(true)) {
            // A stream may wait for memory, or for the arithmetic on what it loads.
            add_part(traits.is_beyond_l2 && !traits.is_stream() ? far_ : unclear_, pair.tally, 1 - shared);
        } else if ((traits.follows_links || traits.crosses_rows) && scattered_.contains(pair.object)) {
            add_part(unclear_, pair.tally, 1 - shared);
        }
    }

    /// Only slow loads may have been sampled, so their levels are not enough: they must also fill the line's time.
    bool loads_go_far(Id site) const {
        const CodeMeasure* const loads = evidence_.loads();
        if (loads == nullptr || !loads->streams().weighing.is_wait()) {
            return false;
        }
        const Tally line = loads->at_line_of(site);
        const double cycles = assumed_cycles_a_nanosecond * timer_.at_line_of(site).weight;
        return share_past_l2(line).low * line.weight >= telling_wait(loads->streams().traits) * cycles;
    }

    bool stores_go_far(Id site) const {
        constexpr double many = 0.1;
        const CodeMeasure* const stores = evidence_.stores();
        const Tally line = stores != nullptr ? stores->at_line_of(site) : Tally{};
        return line.stores >= samples_for_a_line && share_past_l2(line).low >= many;
    }

    const Evidence& evidence_;
    const CodeMeasure& timer_;
    std::map<Id, double> contended_; ///< by object: its time at contended lines that no pair has taken yet
    std::set<Id> scattered_;         ///< objects that each fit in L2, but are walked together
    WeightSum far_;
    WeightSum unclear_;
};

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

bool loads_stay_near(const Evidence& evidence, Id site) {
    const CodeMeasure* const loads = evidence.loads();
    if (loads == nullptr || !loads->streams().weighing.is_wait()) {
        return false;
    }
    // IBS gives a load that hit L1 no latency.
    const Tally line = loads->at_line_of(site);
    return line.has_levels() && line.loads >= samples_for_a_line &&
           (line.weight == 0 || share_past_l2(line).high <= little_time);
}

MemoryVerdict judge_memory(const Evidence& evidence, const Job& job) {
    if (evidence.well_sampled_time() != nullptr && sees_accesses(evidence)) {
        return TimeJudge(evidence).verdict();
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
