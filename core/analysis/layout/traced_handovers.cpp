#include "analysis/layout/traced_handovers.hpp"

#include <bit>

namespace memsample {

TracedHandovers::TracedHandovers(const Tables& tables) : tables_(tables), has_company_(threads_with_company(tables)) {
    for (std::size_t site = 0; site < tables.sites.size(); ++site) {
        write_masks_.push_back(writes(tables, site) ? UINT64_MAX : 0);
    }
}

void TracedHandovers::add(const Batch& batch) {
    if (batch.trace == nullptr || has_company_[batch.trace->thread] == 0) {
        return;
    }
    if (batch.trace->thread != thread_ || batch.interval != interval_) {
        end_interval();
        thread_ = batch.trace->thread;
        interval_ = batch.interval;
    }
    const ColumnView sites = batch[Field::site];
    const ColumnView addresses = batch[Field::address];
    for (std::size_t row = 0; row < addresses.size(); ++row) {
        const auto [entry, is_new] = in_interval_.try_emplace(page_start(addresses[row]));
        if (is_new) {
            pages_in_interval_.push_back(entry->first);
        }
        const std::uint64_t bit = std::uint64_t{1} << addresses[row] / line_bytes % page_lines;
        entry->second.touched |= bit;
        entry->second.written |= bit & write_masks_[sites[row]];
    }
}

void TracedHandovers::end_interval() {
    for (const std::uint64_t page : pages_in_interval_) {
        add_to_page({tables_.threads[thread_].process, page}, in_interval_[page]);
    }
    // Clearing a table takes as long as it ever was large, and many intervals are short.
    if (in_interval_.bucket_count() > 64 * in_interval_.size()) {
        in_interval_ = {};
    }
    in_interval_.clear();
    pages_in_interval_.clear();
    if (pages_.size() > 2 * pages_at_last_forgetting_) {
        forget_old_pages();
    }
}

void TracedHandovers::forget_old_pages() {
    // The next process starts at the beginning again, and so forgets this one's pages only as it gets to their times.
    boost::unordered::erase_if(pages_, [this](const auto& entry) {
        return interval_.end - std::min(interval_.end, entry.second.last_interval.end) > 4 * close_in_time;
    });
    constexpr std::size_t always_kept = 1 << 14;
    pages_at_last_forgetting_ = std::max(pages_.size(), always_kept);
}

void TracedHandovers::add_to_page(const LineKey& page, LineMasks masks) {
    PageHistory& history = pages_[page];
    const auto [last_begin, last_end] = std::exchange(history.last_interval, interval_);
    if (history.lines.empty()) {
        const bool was_left = interval_.begin - std::min(interval_.begin, last_end) > close_in_time;
        if (history.only_thread == 0 || was_left) {
            history = {thread_, interval_, {interval_.begin}};
        }
        if (history.only_thread == thread_) {
            history.masks.touched |= masks.touched;
            history.masks.written |= masks.written;
            history.spell.writing_intervals += masks.written != 0 ? 1 : 0;
            return;
        }
        // Each of its lines is taken to have been touched as late as the page was, which can only prove less.
        history.lines.resize(page_lines);
        for (std::uint64_t left = history.masks.touched; left != 0; left &= left - 1) {
            const int line = std::countr_zero(left);
            const bool is_written = (history.masks.written >> line & 1) != 0;
            history.lines[line] = {.last_thread = history.only_thread,
                                   .sure_holder = history.only_thread,
                                   .last_begin = last_begin,
                                   .last_end = last_end,
                                   .last_write_end = is_written ? last_end : 0,
                                   .sure_holder_end = last_end,
                                   .is_written_since_turn = is_written,
                                   .spell = is_written ? history.spell : Spell()};
        }
    }
    for (std::uint64_t left = masks.touched; left != 0; left &= left - 1) {
        const int line = std::countr_zero(left);
        add_to_line({page[0], page[1] + line * line_bytes}, history.lines[line], (masks.written >> line & 1) != 0);
    }
}

void TracedHandovers::add_to_line(const LineKey& key, LineHistory& line, bool is_write) {
    const auto is_recent = [this](std::uint64_t end) {
        return end != 0 && interval_.begin - std::min(interval_.begin, end) <= close_in_time;
    };
    line.last_write_end = is_write ? interval_.end : line.last_write_end;
    line.is_written_since_turn = line.is_written_since_turn || is_write;
    // Threads that only read a line each keep a copy of it.
    const bool is_contended = is_recent(line.last_end) && is_recent(line.last_write_end) && line.is_written_since_turn;
    const bool takes_a_turn = is_contended && line.last_thread != thread_;
    const bool surely_takes_it = line.sure_holder != thread_ && interval_.begin >= line.sure_holder_end;
    line.turns += takes_a_turn ? 1 : 0;
    if (surely_takes_it) {
        line.proven += is_contended ? 1 : 0;
        line.sure_holder = thread_;
        line.sure_holder_end = interval_.end;
    }
    line.is_written_since_turn = takes_a_turn ? is_write : line.is_written_since_turn;
    if (std::exchange(line.last_thread, thread_) != thread_) {
        line.spell_before = takes_a_turn ? line.spell : Spell();
        line.spell = {interval_.begin};
    }
    line.spell.writing_intervals += is_write ? 1 : 0;
    line.last_end = interval_.end;
    const std::uint64_t begin_before = std::exchange(line.last_begin, interval_.begin);

    if (takes_a_turn && line.turns == 1) {
        line.first_turn_begin = begin_before;
    }
    if (line.turns >= fewest_handovers && (takes_a_turn || (surely_takes_it && is_contended))) {
        // The first turns belong to the contest, unless they were long ago.
        const std::uint64_t first = is_recent(line.first_turn_begin) ? line.first_turn_begin : begin_before;
        list(key, line, std::min({interval_.begin, begin_before, first}));
    }
    const bool comes_back = takes_a_turn && line.turns > 1;
    if (line.spell_before.is_long() && (comes_back || line.spell.is_long())) {
        list(key, line, line.spell_before.begin);
    }
}

/// The line is contested from `begin` to the end of this interval.
void TracedHandovers::list(const LineKey& key, LineHistory& line, std::uint64_t begin) {
    if (contests_.size() < most_contested_lines || contests_.contains(key)) {
        Contest& contest = contests_[key];
        contest.handovers += std::exchange(line.proven, 0);
        contest.turns = std::max(contest.turns, line.turns);
        contest.time = {std::min(contest.time.begin, begin), std::max(contest.time.end, interval_.end + 1)};
    }
}

Contests TracedHandovers::contests() {
    end_interval();
    Contests contests(contests_.begin(), contests_.end());
    for (auto& [key, contest] : contests) {
        // Two threads touched it, so it changed hands once, in whichever order.
        contest.handovers = std::max<std::uint64_t>(contest.handovers, 1);
    }
    return contests;
}

} // namespace memsample
