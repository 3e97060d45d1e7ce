#include "store/join/run_totals.hpp"

#include "support/number_list.hpp"

namespace memsample {

void RunTotals::add_ending(const Ending& own, std::uint32_t rank_plus_one) {
    ending_.has_usage = ending_.has_usage && own.has_usage;
    ending_.was_traced = ending_.was_traced || own.was_traced;
    ending_.has_status = ending_.has_status || own.has_status;
    ending_.status = rank_plus_one != 0 && ending_.status != 0 ? ending_.status : own.status;
    for (const auto sum : {&Ending::user_time, &Ending::system_time, &Ending::watched_time, &Ending::recorder_time,
                           &Ending::threads, &Ending::sampling_time, &Ending::burst_time, &Ending::peak_bytes}) {
        ending_.*sum += own.*sum;
    }
}

void RunTotals::add_counters(const Tables& tables, const Translation& to) {
    for (const Counters& own : tables.counters) {
        // The first files of a rotation may be gone.
        Counters& last = latest_counters_.try_emplace(tables.run.run_id, tables.counters_at_start()).first->second;
        Counters& step = counter_steps_[((own.time + to.shift) / millisecond + 1) * millisecond];
        for (const auto count : {&Counters::faults, &Counters::cycles, &Counters::instructions}) {
            step.*count += own.*count - std::min(own.*count, last.*count);
        }
        last = own;
    }
}

void RunTotals::add(const Session& session, const Translation& to) {
    const Tables& tables = session.tables();
    const std::uint64_t start = session.start_time() + to.shift;
    if (!run_) {
        run_ = tables.run;
        run_->start_time += to.shift;
        caches_ = tables.caches;
        tlbs_ = tables.tlbs;
        calibration_ = tables.calibration;
    }
    if (start < run_->start_time) {
        run_->wall_time -= std::min(run_->wall_time, run_->start_time - start);
        run_->start_time = start;
    }
    ending_.time = std::max(ending_.time, session.end_time() + to.shift);
    add_ending(tables.ending.value_or(Ending{}), tables.run.rank_plus_one);
    heap_ = {std::max(heap_.mode, tables.heap.mode), heap_.lost_events + tables.heap.lost_events, tables.heap.wrappers,
             heap_.has_unseen_calls || tables.heap.has_unseen_calls};
    hosts_.insert(tables.run.host);
    if (tables.run.rank_plus_one != 0) {
        ranks_.insert(tables.run.rank_plus_one - 1);
    }
    constexpr std::size_t most_notes = 16;
    for (const Note& note : tables.notes) {
        if (notes_.size() <= most_notes && std::ranges::count(notes_, note.text) == 0) {
            notes_.push_back(notes_.size() < most_notes ? note.text : "Single files have further notes.");
        }
    }
    for (const Untraced& own : tables.untraced) {
        untraced_.try_emplace(own.reason, Untraced{own.reason, 0, to.time(own.first_time), own.first_name})
            .first->second.count += own.count;
    }
    add_counters(tables, to);
    // Phases have one time axis, so the first rank names them.
    for (const PhaseMark& mark : tables.run.run_id == run_->run_id ? tables.phase_marks : std::vector<PhaseMark>()) {
        marks_.push_back({to.time(mark.time), mark.name});
    }
}

void RunTotals::put_in(TableBuilder& joined) {
    Run run = run_.value_or(Run{});
    run.rank_plus_one = run.sequence = 0;
    if (hosts_.size() > 1) {
        run.host = fmt::format("{} and {} more", run.host, hosts_.size() - 1);
        notes_.emplace_back("Times on different hosts agree only as well as their wall clocks did.");
    }
    if (!ranks_.empty() && ranks_.size() < run.ranks) {
        notes_.push_back(fmt::format("Of {} ranks, there are files for {}.", run.ranks,
                                     format_number_list({ranks_.begin(), ranks_.end()})));
    }
    joined.add(run);
    joined.add(heap_);
    std::ranges::for_each(caches_, [&](const Cache& cache) { joined.add(cache); });
    std::ranges::for_each(tlbs_, [&](const Tlb& tlb) { joined.add(tlb); });
    if (calibration_) {
        joined.add(*calibration_);
    }
    std::ranges::for_each(marks_, [&](const PhaseMark& mark) { joined.add(mark); });
    std::ranges::for_each(notes_, [&](const std::string& text) { joined.add(Note{text}); });
    std::ranges::for_each(untraced_, [&](const auto& entry) { joined.add(entry.second); });
    Counters total;
    for (const auto& [time, step] : counter_steps_) {
        total = {time, total.faults + step.faults, total.cycles + step.cycles, total.instructions + step.instructions};
        joined.add(total);
    }
    joined.add(ending_);
}

} // namespace memsample
