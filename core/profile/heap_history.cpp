#include "profile/heap_history.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace memsample {
namespace {

/// What became of some blocks of one chain and thread.
struct HeapStep {
    const HeapEvent& event;
    std::uint64_t elapsed;
    Id chain;
    Id thread;
    const HeapSum& sum;

    int sign() const { return event.change == HeapChange::allocated || event.change == HeapChange::kept ? 1 : -1; }
};

/// The calls whose mappings turned out to hold an allocator's blocks, which count in their place.
std::set<Id> calls_of_arenas(const Tables& tables) {
    std::set<Id> calls;
    for (const Region& region : tables.regions) {
        if (region.kind == RegionKind::heap && region.call != 0) {
            calls.insert(region.call);
        }
    }
    return calls;
}

/// Calls `visit(step)` for each selected event. A process's end gives a step for all that it still has.
template <class Visit>
void replay(const Session& session, const HeapChains& names, const HeapFilter& filter, const Job& job, Visit visit) {
    const IdTable<Thread>& threads = session.tables().threads;
    const auto passes = [](const std::vector<char>& wanted, Id id) { return wanted.empty() || wanted[id] != 0; };
    const std::uint64_t duration = session.end_time() - session.start_time();
    std::map<Id, std::unordered_map<std::uint64_t, HeapSum>> held;
    const std::set<Id> arena_calls = calls_of_arenas(session.tables());
    std::uint64_t elapsed = 0;
    const auto end_process = [&](const HeapEvent& event, Id process) {
        for (const auto& [key, sum] : held[process]) {
            visit(HeapStep{event, elapsed, static_cast<Id>(key >> 32), static_cast<Id>(key), sum});
        }
        held.erase(process);
    };
    for (std::size_t done = 0; const StoredChunk& chunk : session.heap_chunks()) {
        job.step(done++, session.heap_chunks().size());
        for (const HeapEvent& event : session.read_heap_events(chunk)) {
            const std::uint64_t time = event.microseconds * microsecond;
            elapsed = std::clamp(time - std::min(time, session.start_time()), elapsed, duration);
            const Id thread = event.thread < threads.size() ? event.thread : 0;
            const Id chain = names.of_call(event.call, event.is_mapping);
            if (event.change == HeapChange::process_ended) {
                end_process(event, threads[thread].process);
            } else if (passes(filter.threads, thread) && passes(filter.chains, chain) &&
                       !(event.is_mapping && arena_calls.contains(event.call))) {
                const HeapSum sum = HeapSum::of(event);
                const HeapStep step{event, elapsed, chain, thread, sum};
                held[threads[thread].process][std::uint64_t{chain} << 32 | thread].add(sum, step.sign());
                visit(step);
            }
        }
    }
    elapsed = duration;
    while (!held.empty()) {
        end_process({.change = HeapChange::process_ended}, held.begin()->first);
    }
}

/// Pairs the births and deaths of large blocks, and keeps the largest.
class BlockList {
public:
    BlockList(HeapHistory& history, const HeapFilter& filter)
        : history_(history), span_{filter.times.front().begin, filter.times.back().end} {}

    void add(const HeapStep& step, Id process) {
        const HeapEvent& event = step.event;
        const std::tuple key(process, event.is_mapping, event.address);
        if (step.sign() > 0 && step.elapsed < span_.end) {
            living_[key] = {step.chain, step.thread, event.address, event.size, event.microseconds, 0, event.call};
        } else if (auto ended = living_.extract(key); ended && step.elapsed >= span_.begin) {
            ended.mapped().death = event.microseconds;
            keep(ended.mapped());
        }
    }
    void finish() {
        for (const auto& [key, block] : living_) {
            keep(block);
        }
        trim();
    }

private:
    static constexpr std::size_t most_listed = 10'000;

    void keep(const LargeBlock& block) {
        ++history_.large_blocks;
        history_.largest.push_back(block);
        if (history_.largest.size() == 2 * most_listed) {
            trim();
        }
    }
    void trim() {
        std::ranges::sort(history_.largest, {},
                          [](const LargeBlock& block) { return std::pair(~block.size, block.birth); });
        history_.largest.resize(std::min(history_.largest.size(), most_listed));
    }

    HeapHistory& history_;
    Range span_;
    std::map<std::tuple<Id, bool, std::uint64_t>, LargeBlock> living_;
};

void apply(HeapLevel& level, const HeapStep& step, bool is_in_time) {
    const HeapEvent& event = step.event;
    level.live.add(step.sum, step.sign());
    if (event.change == HeapChange::process_ended) {
        level.at_exit.add(step.sum, 1);
    } else if (event.interval != 0) {
        level.interval = std::min(level.interval != 0 ? level.interval : UINT64_MAX, event.interval);
    }
    if (is_in_time && event.change == HeapChange::allocated) {
        level.allocated.add(step.sum, 1);
        level.blocks += 1 / event.chance();
        ++level.tracked_blocks;
    }
    if (is_in_time) {
        level.observe(step.elapsed);
    }
}

} // namespace

HeapHistory::HeapHistory(const Session& session, const HeapChains& names, const HeapFilter& filter, const Job& job) {
    BlockList list(*this, filter);
    std::size_t windows_begun = 0;
    std::uint64_t steps_done = 0;
    double highest = 0;
    // A level may have stood still through a window.
    const auto catch_up = [&](HeapLevel& level) {
        if (std::exchange(level.windows_seen, windows_begun) != windows_begun) {
            level.observe(filter.times[windows_begun - 1].begin);
        }
    };
    replay(session, names, filter, job, [&](const HeapStep& step) {
        while (windows_begun < filter.times.size() && filter.times[windows_begun].begin <= step.elapsed) {
            ++windows_begun;
        }
        const bool is_in_time = windows_begun > 0 && filter.times[windows_begun - 1].contains(step.elapsed);
        const Id process = session.tables().threads[step.thread].process;
        Chain& chain = chains.try_emplace(step.chain, Chain{.is_mapping = step.event.is_mapping}).first->second;
        catch_up(all);
        steps_to_peak = std::exchange(highest, all.highest()) < all.highest() ? steps_done : steps_to_peak;
        ++steps_done;
        for (HeapLevel* const level :
             {&all, &by_kind.at(chain.is_mapping ? 1 : 0), &chain.level, &threads[step.thread], &processes[process]}) {
            catch_up(*level);
            apply(*level, step, is_in_time);
        }
        if (step.event.address != 0) {
            list.add(step, process);
        }
    });
    list.finish();
}

HeapCurve trace_heap(const Session& session, const HeapChains& names, const HeapFilter& filter,
                     const HeapHistory& history, const std::vector<Id>& series, const Job& job) {
    constexpr std::size_t steps = 400;
    const std::uint64_t start = filter.times.front().begin;
    const double step_time = static_cast<double>(filter.times.back().end - start) / steps;
    HeapCurve curve;
    HeapSum all;
    std::vector<double> by_chain(names.size());
    std::optional<std::int64_t> most_certain; // in the present step

    const auto note_point = [&] {
        HeapCurve::Point& point = curve.points.back();
        point.all = all.estimate(history.all.interval);
        point.series.clear();
        std::ranges::transform(series, std::back_inserter(point.series), [&](Id chain) { return by_chain[chain]; });
        most_certain = all.certain;
    };
    const auto advance = [&](std::uint64_t elapsed) {
        for (std::uint64_t next = 0;
             curve.points.size() < steps &&
             (next = start + static_cast<std::uint64_t>(step_time * static_cast<double>(curve.points.size()))) <=
                 elapsed;) {
            curve.points.push_back({next});
            note_point();
        }
    };
    std::uint64_t steps_done = 0;
    replay(session, names, filter, job, [&](const HeapStep& step) {
        advance(step.elapsed);
        if (steps_done++ == history.steps_to_peak) {
            for (const auto& [chain, use] : history.chains) {
                curve.at_peak[chain] = by_chain[chain];
            }
        }
        all.add(step.sum, step.sign());
        by_chain[step.chain] += step.sign() * step.sum.total();
        // A step shows its highest spike of large blocks. Choosing by the drawn ones would lift the curve.
        if (most_certain && step.elapsed < filter.times.back().end && all.certain >= *most_certain) {
            note_point();
        }
    });
    advance(UINT64_MAX);
    return curve;
}

} // namespace memsample
