#include "tracing/segment_reader.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace memsample {

using agent::SegmentState;

agent::Piece SegmentReader::header_at(std::size_t index, std::uint32_t offset) const {
    return ByteReader({channel_.segment(index) + offset, sizeof(agent::Piece)}).read<agent::Piece>("piece");
}

void SegmentReader::find_pieces(std::size_t index, std::uint64_t horizon) {
    Segment& segment = segments_[index];
    const bool is_closed = channel_.headers[index].closed.load(std::memory_order_acquire) != 0;
    const std::uint32_t used = std::min(channel_.headers[index].used.load(std::memory_order_acquire), usable_bytes);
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

void SegmentReader::scan(std::uint64_t horizon, const TakeRecipes& take) {
    const auto segments_holding = [this](SegmentState state) {
        std::vector<std::size_t> indices;
        for (std::size_t index = 0; index < agent::segment_count; ++index) {
            if (channel_.states[index].load(std::memory_order_acquire) != state) {
                continue;
            }
            segments_.resize(std::max(segments_.size(), index + 1));
            if (segments_[index].state == SegmentState::free) {
                segments_[index] = {state, channel_.headers[index].owner};
            }
            if (segments_[index].state == state) {
                indices.push_back(index);
            }
        }
        return indices;
    };
    for (const std::size_t index : segments_holding(SegmentState::pieces)) {
        find_pieces(index, horizon);
    }
    std::ranges::stable_sort(found_, {}, [](const Found& found) { return found.piece.header.end_time; });
    std::vector<std::size_t> with_recipes = segments_holding(SegmentState::recipes);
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
    for (std::size_t index = 0; index < segments_.size(); ++index) {
        Segment& segment = segments_[index];
        // After an exec, the same tid may have begun again.
        if (segment.state != SegmentState::pieces || segment.is_done || (tid != 0 && segment.owner.tid != tid) ||
            segment.owner.claimed_at > time || channel_.headers[index].closed != 0) {
            continue;
        }
        const std::uint32_t body = segment.read + sizeof(agent::Piece);
        if (agent::Piece header = salvages_ && body < usable_bytes ? header_at(index, segment.read) : agent::Piece();
            header.start_time != 0 && header.kind == agent::PieceKind::records) {
            header.end_time = time;
            take({segment.owner, header, {channel_.segment(index) + body, usable_bytes - body}, true});
        }
        // With no tid, the thread may still be running.
        if (tid != 0) {
            segment.read = usable_bytes;
            segment.is_done = true;
            free_if_done(index);
        }
    }
}

void SegmentReader::end_cache(std::uint32_t cache) {
    for (std::size_t index = 0; index < segments_.size(); ++index) {
        if (segments_[index].state == SegmentState::recipes && segments_[index].owner.cache == cache) {
            segments_[index].is_done = true;
            free_if_done(index);
        }
    }
}

void SegmentReader::free_if_done(std::size_t index) {
    Segment& segment = segments_[index];
    if (!segment.is_done || segment.waiting > 0) {
        return;
    }
    agent::SegmentHeader& header = channel_.headers[index];
    const bool was_in_backlog = segment.state == SegmentState::pieces && header.closed != 0;
    if (salvages_) {
        std::fill_n(channel_.segment(index),
                    std::min<std::size_t>(segment.read + 2 * agent::max_record_bytes, agent::segment_bytes), 0);
    }
    segment = {};
    header.used = 0;
    header.closed = 0;
    channel_.states[index].store(SegmentState::free, std::memory_order_release);
    if (was_in_backlog && channel_.backlog-- + 1 >= channel_.settings.backlog_limit && salvages_) {
        ::syscall(SYS_futex, &channel_.backlog, FUTEX_WAKE, INT32_MAX, nullptr, nullptr, 0);
    }
}

} // namespace memsample
