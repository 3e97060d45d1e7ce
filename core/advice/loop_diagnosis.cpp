#include "advice/loop_diagnosis.hpp"

#include "advice/loop_rates.hpp"
#include "advice/remedies.hpp"
#include "profile/code_map.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

const CodeMeasure& measure_for_loops(const Evidence& evidence) {
    const CodeMeasure* const timer = evidence.time();
    const bool has_accesses = timer != nullptr && timer->total().loads + timer->total().stores > 0;
    return has_accesses && evidence.well_sampled_time() != nullptr && !evidence.main().streams().traits.is_trace
               ? *timer
               : evidence.main();
}

/// A loop's remedies that would mostly save a good part of its time, with what they save.
std::vector<std::pair<Remedy, TimeByCase>> gainful_remedies(const StudiedLoop& loop, const Profile& profile,
                                                            const std::vector<Case>& cases) {
    constexpr double most_cases = 0.6;
    constexpr double little_left = 0.4;
    std::vector<std::pair<Remedy, TimeByCase>> gainful;
    double left_if_padded = loop.time;
    for (const Remedy& remedy : remedies_for(loop, profile)) {
        TimeByCase saved;
        std::ranges::transform(cases, std::back_inserter(saved),
                               [&](const Case& one) { return time_saved(loop, remedy.changed, one); });
        const auto gains =
            std::ranges::count_if(saved, [&](double time) { return time >= remedy.changed.least_gain * loop.time; });
        const double left = loop.time - estimate_from(saved).value;
        left_if_padded = std::holds_alternative<cause::Conflict>(remedy.cause) ? left : left_if_padded;
        if (ratio(gains, saved.size()) >= most_cases &&
            (!remedy.changed.competes_with_padding || left_if_padded > little_left * loop.time)) {
            gainful.emplace_back(remedy, std::move(saved));
        }
    }
    return gainful;
}

/// One remedy, in all the loops that need it for the same data.
struct Opportunity {
    finding::SlowLoop found;
    std::set<Id> objects;
    std::set<const StudiedLoop*> loops;
    Tally tally;
    double threads = 1;
    TimeByCase saved;

    bool takes_in(const Remedy& remedy) const {
        return found.cause.index() == remedy.cause.index() &&
               std::ranges::any_of(remedy.objects, [this](Id object) { return objects.contains(object); });
    }
};

/// Nodes that lie in order may also be quicker to make and to free, in loops that have no finding of their own.
void add_gain_elsewhere(Opportunity& own, const std::vector<StudiedLoop>& loops, const std::vector<Case>& cases) {
    double time = 0;
    for (const StudiedLoop& loop : loops) {
        const bool meets_the_nodes = std::ranges::any_of(
            loop.uses, [&](const DataUse& use) { return use.stride == 0 && own.objects.contains(use.object); });
        time += meets_the_nodes && !own.loops.contains(&loop) ? loop.time : 0;
    }
    for (std::size_t index = 0; index < cases.size(); ++index) {
        own.saved[index] += time * (1 - cases[index].luck[0]);
    }
}

} // namespace

LoopDiagnosis::LoopDiagnosis(const Evidence& evidence, const Job& job)
    : evidence_(evidence), measure_(measure_for_loops(evidence)), cases_(draw_cases(evidence.profile().tables())),
      loops_(gather_loops(evidence.profile(), measure_)), waiting_time_(cases_.size()) {
    const Case usual{penalties_of(evidence.profile().tables())};
    for (StudiedLoop& loop : loops_) {
        job.step(0, 0);
        find_rates(loop, evidence.profile(), measure_, evidence);
        // Only a timer's samples tell a loop's pace, and where the hardware has spoken, the model need not.
        loop.is_plain = loop.is_plain && (measure_.streams().traits.is_timed || measure_.streams().traits.is_trace) &&
                        std::ranges::none_of(loop.uses, &DataUse::waits_for_sure);
        if (measure_.streams().traits.is_trace) {
            give_modelled_time(loop, usual);
        }
        working_time_ += loop.spins ? 0 : loop.time;
    }
    std::ranges::stable_sort(loops_, std::greater(), &StudiedLoop::time);
    for (const StudiedLoop& loop : loops_) {
        add_waiting(loop);
    }
    find_elapsed_time();
}

void LoopDiagnosis::add_waiting(const StudiedLoop& loop) {
    if (loop.spins) {
        return;
    }
    // The many small loops of a large program need no range of their own. One that has a use in each of many processes
    // makes do with a tenth of the cases.
    constexpr std::size_t many_uses = 50;
    const bool is_small = loop.time < working_time_ / 500;
    const std::size_t step = is_small ? cases_.size() : loop.uses.size() > many_uses ? 10 : 1;
    double waiting = 0;
    for (std::size_t index = 0; index < cases_.size(); ++index) {
        if (index % step == 0) {
            waiting = time_waiting(loop, is_small ? Case{penalties_of(evidence_.profile().tables())} : cases_[index]);
        }
        waiting_time_[index] += waiting;
    }
    for (const DataUse& use : loop.uses) {
        unclear_time_ += use.is_unclear ? use.tally.weight : 0;
    }
}

void LoopDiagnosis::find_elapsed_time() {
    const StreamTraits& traits = measure_.streams().traits;
    if (!traits.is_timed && !traits.is_trace) {
        return;
    }
    const Tables& tables = evidence_.profile().tables();
    double cpu_time = 0;
    for (const StudiedLoop& loop : loops_) {
        const bool counts = !loop.spins && place_of(tables, loop.site).module != own_code_module;
        cpu_time += counts ? loop.time : 0;
        elapsed_time_ += counts ? loop.time / loop.threads : 0;
    }
    if (traits.is_trace) {
        // Its own times and faults are the tracer's. But each page that it touches takes a fault.
        for (const Group& object : measure_.breakdown().groups({Key::object}, true)) {
            elapsed_time_ += ratio(measure_.breakdown().extent(object.object).used.low, smallest_page_bytes) *
                             penalties_of(tables).page_fault;
        }
    }
    // A server runs for as long in any case, so there the speed-up is that of its work.
    const Ending ending = tables.ending.value_or(Ending{});
    if (!traits.is_timed || !tables.run.target.empty() || ending.was_traced || cpu_time == 0) {
        return;
    }
    // The time in the kernel is not made quicker, and nor is that asleep or outside the selection. But a little more
    // than the CPU time has always passed, for the recorder's start and for others on the CPU.
    constexpr double usual_slack = 1.3;
    constexpr std::uint64_t agents_start = 3 * millisecond;
    constexpr double start_up = 30 * millisecond;
    const bool is_whole =
        evidence_.selection() == Selection{} && std::ranges::none_of(tables.streams, &Stream::has_kernel);
    const std::uint64_t in_kernel =
        ending.system_time - std::min(ending.system_time, agents_start + ending.burst_time / 2);
    elapsed_time_ *= 1 + (is_whole ? ratio(in_kernel, cpu_time) : 0);
    elapsed_time_ +=
        std::max(static_cast<double>(evidence_.profile().duration()) - usual_slack * elapsed_time_ - start_up, 0.0);
}

std::optional<Estimate> LoopDiagnosis::speedup_from(const TimeByCase& saved, double threads) const {
    // Nothing that starts a process is quicker than this part of a run that can be sampled.
    constexpr double least_left = 0.01;
    // A part of what is left is the cost of the recording itself, which matters where little is left.
    constexpr double most_of_recording = 0.03;
    if (elapsed_time_ == 0) {
        return std::nullopt;
    }
    std::vector<double> speedups;
    for (std::size_t index = 0; index < saved.size(); ++index) {
        const double left = std::max(1 - saved[index] / threads / elapsed_time_, least_left);
        const double speedup =
            1 / (left - std::min(left / 3, (1 - left) * most_of_recording * (1 - cases_[index].luck[1])));
        // With a trace, even the shares of the time are the model's.
        speedups.push_back(1 +
                           (speedup - 1) * std::pow(cases_[index].gain, measure_.streams().traits.is_trace ? 3 : 1));
    }
    return estimate_from(std::move(speedups), 0.9);
}

/// Huge pages also spare most of the time of the faults that brought the data in.
void LoopDiagnosis::add_spared_faults(TimeByCase& saved, std::uint64_t bytes) const {
    const Ending ending = evidence_.profile().tables().ending.value_or(Ending{});
    const bool has_times = measure_.streams().traits.is_timed && evidence_.selection() == Selection{};
    for (std::size_t index = 0; index < saved.size() && has_times; ++index) {
        const double in_faults = ratio(bytes, smallest_page_bytes) * cases_[index].penalties.page_fault;
        saved[index] += std::min(in_faults, static_cast<double>(ending.system_time)) *
                        spared_by_huge_pages.at(cases_[index].luck[1]);
    }
}

std::vector<Lead> LoopDiagnosis::leads() const {
    constexpr double least_of_all_time = 0.05;
    std::vector<Opportunity> opportunities;
    for (const StudiedLoop& loop : loops_) {
        if (loop.spins || loop.time < working_time_ / 50) {
            continue;
        }
        for (const auto& gainful : gainful_remedies(loop, evidence_.profile(), cases_)) {
            const Remedy& remedy = gainful.first;
            auto own =
                std::ranges::find_if(opportunities, [&](const Opportunity& known) { return known.takes_in(remedy); });
            if (own == opportunities.end()) {
                own = opportunities.insert(
                    own, {.found = {.site = remedy.use->site, .object = remedy.use->object, .cause = remedy.cause},
                          .threads = loop.threads});
            } else {
                own->found.other_sites.push_back(remedy.use->site);
            }
            own->objects.insert(remedy.objects.begin(), remedy.objects.end());
            const bool has_row = std::ranges::count(own->loops, loop.number, &StudiedLoop::number) > 0;
            own->tally += has_row ? Tally{} : loop.row_tally;
            own->loops.insert(&loop);
            add_by_case(own->saved, gainful.second);
        }
    }
    std::vector<Lead> leads;
    for (Opportunity& own : opportunities) {
        if (const auto* const tlb = std::get_if<cause::TlbMisses>(&own.found.cause)) {
            add_spared_faults(own.saved, tlb->footprint);
        } else if (std::holds_alternative<cause::PointerChase>(own.found.cause)) {
            add_gain_elsewhere(own, loops_, cases_);
        }
        const double saved = estimate_from(own.saved).value;
        const bool has_samples = measure_.streams().traits.is_trace || is_notable(measure_, own.tally);
        if (has_samples && saved >= least_of_all_time * working_time_) {
            own.found.cost = cost_of_access(evidence_, measure_, own.tally, own.found.site);
            leads.push_back({{own.found, speedup_from(own.saved, own.threads)},
                             own.found.site,
                             own.found.object,
                             own.tally.weight});
        }
    }
    return leads;
}

std::optional<Lead> LoopDiagnosis::spinning() const {
    Tally tally;
    for (const StudiedLoop& loop : loops_) {
        tally += loop.spins ? loop.tally : Tally{};
    }
    // Threads never arrive at quite the same time.
    constexpr double usual_spinning = 0.15;
    if (!measure_.streams().traits.is_timed || !is_notable(measure_, tally) ||
        measure_.share_of(tally).low < usual_spinning) {
        return std::nullopt;
    }
    // At best, the threads that spin take over their share of the work.
    const MeasuredShare share = measure_.measured_share_of(tally);
    TimeByCase saved;
    for (const Case& one : cases_) {
        saved.push_back(std::min(share.share.high, 0.99) * elapsed_time_ * std::sqrt(1 - one.luck[0]));
    }
    const Id site = std::ranges::find_if(loops_, &StudiedLoop::spins)->site;
    return Lead{{finding::Spinning{site, share}, speedup_from(saved, 1)}, site, 0, tally.weight};
}

} // namespace memsample
