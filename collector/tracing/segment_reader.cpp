#include "tracing/segment_reader.hpp"

#include "support/units.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace memsample {

using agent::SegmentState;

std::uint64_t ReadPiece::time_at(std::size_t bytes) const {
    const std::uint64_t start = std::min(header.start_time, header.end_time);
    const auto duration = static_cast<double>(header.end_time - start);
    return start + static_cast<std::uint64_t>(std::min(duration * ratio(bytes, body.size()), 0x1p62));
}

agent::Piece SegmentReader::header_at(std::size_t index, std::uint32_t offset) const {
    return ByteReader({channel_.segment(index) + offset, sizeof(agent::Piece)}).read<agent::Piece>("piece");
}

void SegmentReader::find_pieces(std::size_t index, std::uint64_t horizon) {
    Segment& segment = segments_[index];
    const bool is_closed = channel_.headers[index].closed.load(std::memory_order_acquire) != 0;
    const std::uint32_t used =
        std::min(channel_.headers[index].used.load(std::memory_order_acquire), usable_bytes(index));
    while (!segment.is_done && segment.read < used) {
        const std::uint32_t body = segment.read + sizeof(agent::Piece);
        const agent::Piece header = body <= used ? header_at(index, segment.read) : agent::Piece();
        if (body > used || header.bytes > used - body) {
            ++damaged_;
            segment.read = used;
        } else if (header.end_time > horizon) {
            return;
        } else {
            found_.push_back({{segment.owner, header, {channel_.segment(index) + body, header.bytes}}, index});
            ++segment.waiting;
            segment.read = body + (header.bytes + 7) / 8 * 8;
        }
    }
    segment.is_done = segment.is_done || is_closed;
    free_if_done(index);
}

void SegmentReader::copy_recipes(std::size_t index, const TakeRecipes& take) {
    Segment& segment = segments_[index];
    segment.is_done = channel_.headers[index].closed.load(std::memory_order_acquire) != 0;
    const auto used = static_cast<std::uint32_t>(
        std::min<std::size_t>(channel_.headers[index].used.load(std::memory_order_acquire), agent::segment_bytes) /
        sizeof(agent::Recipe) * sizeof(agent::Recipe));
    if (used > segment.read) {
        take(segment.owner.cache, segment.owner.first_recipe + segment.read / sizeof(agent::Recipe),
             {channel_.segment(index) + segment.read, used - segment.read});
        segment.read = used;
    }
    free_if_done(index);
}

void SegmentReader::find_new_segments() {
    for (std::size_t index = 0; index < agent::all_segment_count; ++index) {
        const SegmentState state = channel_.states[index].load(std::memory_order_acquire);
        const bool holds_recipes = state == SegmentState::recipes && !agent::Channel::holds_notes(index);
        if ((state != SegmentState::pieces && !holds_recipes) || segments_[index].state != SegmentState::free) {
            continue;
        }
        segments_[index] = {state, channel_.headers[index].owner};
        if (holds_recipes) {
            held_recipes_.insert(index);
        } else {
            held_pieces_.emplace(segments_[index].owner.tid, index);
        }
    }
}

void SegmentReader::scan(std::uint64_t horizon, const TakeRecipes& take) {
    // A thread that was woken may have blocked in the program, and so never have closed its segment.
    wake_waiting_threads(UINT32_MAX);
    find_new_segments();
    for (auto next = held_pieces_.begin(); next != held_pieces_.end();) {
        find_pieces((next++)->second, horizon);
    }
    std::ranges::stable_sort(found_, {}, [](const Found& found) { return found.piece.header.end_time; });
    // The pieces that were just found may need recipes that are newer still.
    find_new_segments();
    std::vector<std::size_t> with_recipes(held_recipes_.begin(), held_recipes_.end());
    std::ranges::sort(with_recipes, {}, [this](std::size_t index) { return segments_[index].owner.first_recipe; });
    for (const std::size_t index : with_recipes) {
        copy_recipes(index, take);
    }
}

void SegmentReader::release(std::uint64_t time, const TakePiece& take) {
    while (!found_.empty() && found_.front().piece.header.end_time < time) {
        const Found found = found_.front();
        found_.pop_front();
        take(found.piece);
        --segments_[found.segment].waiting;
        free_if_done(found.segment);
    }
}

void SegmentReader::end_thread(std::uint32_t tid, std::uint64_t time, const TakePiece& take) {
    for (auto next = held_pieces_.lower_bound({tid, 0});
         next != held_pieces_.end() && (tid == 0 || next->first == tid);) {
        const std::size_t index = (next++)->second;
        Segment& segment = segments_[index];
        // After an exec, the same tid may have begun again.
        if (segment.is_done || segment.owner.claimed_at > time || channel_.headers[index].closed != 0) {
            continue;
        }
        const std::uint32_t body = segment.read + sizeof(agent::Piece);
        const bool may_hold_more = salvages_ && !agent::Channel::holds_notes(index) && body < usable_bytes(index);
        if (agent::Piece header = may_hold_more ? header_at(index, segment.read) : agent::Piece();
            header.start_time != 0 && header.kind == agent::PieceKind::records) {
            header.end_time = time;
            take({segment.owner, header, {channel_.segment(index) + body, usable_bytes(index) - body}, true});
        }
        // With no tid, the thread may still be running.
        if (tid != 0) {
            segment.read = usable_bytes(index);
            segment.is_done = true;
            free_if_done(index);
        }
    }
}

void SegmentReader::end_cache(std::uint32_t cache) {
    for (auto next = held_recipes_.begin(); next != held_recipes_.end();) {
        if (const std::size_t index = *next++; segments_[index].owner.cache == cache) {
            segments_[index].is_done = true;
            free_if_done(index);
        }
    }
}

void SegmentReader::free_if_done(std::size_t index) {
    // Waking a thread costs about as much as it takes to fill a segment, above all in a virtual machine.
    constexpr std::uint32_t segments_a_wake = 16;
    Segment& segment = segments_[index];
    if (!segment.is_done || segment.waiting > 0) {
        return;
    }
    agent::SegmentHeader& header = channel_.headers[index];
    const bool was_in_backlog = segment.state == SegmentState::pieces && header.closed != 0;
    const bool holds_notes = agent::Channel::holds_notes(index);
    if (salvages_ && !holds_notes) {
        std::fill_n(channel_.segment(index),
                    std::min<std::size_t>(segment.read + 2 * agent::max_record_bytes, agent::segment_bytes), 0);
    }
    held_pieces_.erase({segment.owner.tid, index});
    held_recipes_.erase(index);
    segment = {};
    header.used = 0;
    header.closed = 0;
    channel_.states[index].store(SegmentState::free, std::memory_order_release);
    if (was_in_backlog && holds_notes) {
        --channel_.note_backlog;
    } else if (was_in_backlog && --channel_.backlog % segments_a_wake == 0) {
        wake_waiting_threads(segments_a_wake);
    }
}

/// Only those for which there is room: thousands that woke at once would leave the recorder no time to make more.
void SegmentReader::wake_waiting_threads(std::uint32_t most) const {
    const std::uint32_t limit = channel_.settings.backlog_limit;
    if (const std::uint32_t backlog = channel_.backlog; salvages_ && backlog < limit) {
        ::syscall(SYS_futex, &channel_.backlog, FUTEX_WAKE, std::min(most, limit - backlog), nullptr, nullptr, 0);
    }
}

} // namespace memsample
