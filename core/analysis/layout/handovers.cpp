#include "analysis/layout/handovers.hpp"

namespace memsample {
namespace {

bool are_close(std::uint64_t one, std::uint64_t other) {
    return std::max(one, other) - std::min(one, other) <= close_in_time;
}

} // namespace

bool writes(const Tables& tables, std::uint64_t site) {
    return tables.sites[site].kind == AccessKind::store || tables.usages[site].is_updated;
}

std::vector<char> threads_with_company(const Tables& tables) {
    std::vector<std::size_t> threads_of_process(tables.processes.size());
    for (const Thread& thread : tables.threads) {
        ++threads_of_process[tables.processes.checked(thread.process)];
    }
    std::vector<char> has_company(tables.threads.size());
    for (std::size_t id = 1; id < has_company.size(); ++id) {
        has_company[id] = threads_of_process[tables.processes.checked(tables.threads[id].process)] > 1 ? 1 : 0;
    }
    return has_company;
}

SampledHandovers::SampledHandovers(const Tables& tables, bool has_levels)
    : tables_(tables), has_levels_(has_levels), has_company_(threads_with_company(tables)) {}

Needs SampledHandovers::needs() const {
    Needs needs{.fields = {Field::thread, Field::time, Field::site, Field::address}, .order = Order::process_time};
    needs.fields |= has_levels_ ? FieldSet{Field::outcome} : FieldSet{};
    return needs;
}

bool SampledHandovers::is_of_a_lone_thread(const Batch& batch) const {
    const auto is_hitm = [](std::uint64_t outcome) { return Outcome::unpack(outcome).hitm; };
    return std::ranges::all_of(batch[Field::thread], [this](std::uint64_t thread) { return thread == last_thread_; }) &&
           !(has_levels_ && std::ranges::any_of(batch[Field::outcome], is_hitm)) &&
           batch[Field::time].front() > alone_since_ + close_in_time;
}

void SampledHandovers::put_off(const Batch& batch) {
    const auto copy_of = [&batch](Field field) { return Column(batch[field].begin(), batch[field].end()); };
    put_off_.push_back({copy_of(Field::site), copy_of(Field::address), copy_of(Field::time)});
    while (put_off_.size() > most_contested_lines / RowCutter::most_rows ||
           !are_close(put_off_.front().times.back(), batch[Field::time].back())) {
        put_off_.pop_front();
    }
}

void SampledHandovers::catch_up() {
    for (const PutOff& rows : std::exchange(put_off_, {})) {
        for (std::size_t row = 0; row < rows.times.size(); ++row) {
            add_access({last_thread_, static_cast<Id>(rows.sites[row]), rows.addresses[row], rows.times[row]});
        }
    }
}

void SampledHandovers::add(const Batch& batch) {
    if (is_of_a_lone_thread(batch)) {
        put_off(batch);
        return;
    }
    catch_up();
    for (std::size_t row = 0; row < batch.size; ++row) {
        const Access access{static_cast<Id>(batch[Field::thread][row]), static_cast<Id>(batch[Field::site][row]),
                            batch[Field::address][row], batch[Field::time][row],
                            has_levels_ && Outcome::unpack(batch[Field::outcome][row]).hitm};
        if (std::exchange(last_thread_, access.thread) != access.thread) {
            alone_since_ = access.time;
        }
        add_access(access);
    }
}

void SampledHandovers::add_access(const Access& access) {
    const Id thread = access.thread;
    // The hardware also sees a line come from another process.
    if (access.address == 0 || (has_company_[thread] == 0 && !access.is_hitm)) {
        return;
    }
    const std::uint64_t time = access.time;
    const LineKey key{tables_.threads[thread].process, access.address / line_bytes * line_bytes};
    // Time goes back a little between streams, and to the start with each further rank.
    if (!are_close(time, began_) || recent_.size() > most_contested_lines) {
        // Clearing a table takes as long as it ever was large, so one that has had a peak is made anew.
        if (older_.bucket_count() > 8 * older_.size()) {
            older_ = {};
        }
        older_.clear();
        std::swap(older_, recent_);
        began_ = time;
    }
    const auto [entry, is_new] = recent_.try_emplace(key);
    LastAccess& last = entry->second;
    if (const auto old = is_new ? older_.find(key) : older_.end(); old != older_.end()) {
        last = old->second;
    }
    const auto is_recent = [&](std::uint64_t then) { return then != 0 && are_close(then, time); };
    last.written = writes(tables_, access.site) ? time : last.written;
    const bool changes_hands =
        access.is_hitm || (last.thread != thread && is_recent(last.time) && is_recent(last.written));
    if (changes_hands && (contests_.size() < most_contested_lines || contests_.contains(key))) {
        Contest& contest = contests_[key];
        ++contest.handovers;
        contest.reach(time);
    }
    last.thread = thread;
    last.time = time;
}

Contests SampledHandovers::contests() const {
    Contests contests;
    std::ranges::copy_if(contests_, std::back_inserter(contests),
                         [](const auto& entry) { return entry.second.handovers >= fewest_handovers; });
    return contests;
}

} // namespace memsample
