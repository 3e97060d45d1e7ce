#pragma once

#include "protocol/channel.hpp"
#include "support/bytes.hpp"

#include <deque>
#include <functional>
#include <set>

namespace memsample {

struct ReadPiece {
    agent::Owner owner;
    agent::Piece header;
    ByteSpan body;              ///< in shared memory, where more can always be read behind it
    bool is_unfinished = false; ///< its thread was killed, and its records end with the first bad tag

    /// When the thread had written so many of its bytes, if it kept an even pace.
    std::uint64_t time_at(std::size_t bytes) const;
};

/// Takes what agents have published out of the channel, and frees the segments. It checks every size
/// that it reads there. For one thread.
class SegmentReader {
public:
    using TakePiece = std::function<void(const ReadPiece&)>;
    /// `first` is the first recipe's number.
    using TakeRecipes = std::function<void(std::uint32_t cache, std::uint64_t first, ByteSpan recipes)>;

    /// With `salvages`, segments are zeroed after use, so that a killed thread's last records can be found.
    SegmentReader(agent::Channel& channel, bool salvages) : channel_(channel), salvages_(salvages) {}

    /// Finds the pieces that end by `horizon`, and hands over all new recipes, which include theirs.
    void scan(std::uint64_t horizon, const TakeRecipes& take);
    /// Hands over the pieces found that end before `time`, oldest first.
    void release(std::uint64_t time, const TakePiece& take);
    /// Takes back the segment that a thread held when it ended at `time`. A `tid` of 0 stands for all.
    void end_thread(std::uint32_t tid, std::uint64_t time, const TakePiece& take);
    /// Takes back the recipes of a cache whose processes have all ended.
    void end_cache(std::uint32_t cache);

    /// Segments that made no sense.
    std::uint64_t damaged() const { return damaged_; }

private:
    struct Segment {
        agent::SegmentState state = agent::SegmentState::free;
        agent::Owner owner;
        std::uint32_t read = 0;
        std::uint32_t waiting = 0; ///< pieces found, and not yet handed over
        bool is_done = false;      ///< there will be no more
    };
    struct Found {
        ReadPiece piece;
        std::size_t segment;
    };

    static std::uint32_t usable_bytes(std::size_t index) {
        return static_cast<std::uint32_t>(agent::Channel::bytes_of(index) - 8);
    }

    void find_new_segments();
    void find_pieces(std::size_t index, std::uint64_t horizon);
    void copy_recipes(std::size_t index, const TakeRecipes& take);
    agent::Piece header_at(std::size_t index, std::uint32_t offset) const;
    void free_if_done(std::size_t index);
    void wake_waiting_threads(std::uint32_t most) const;

    agent::Channel& channel_;
    bool salvages_;
    std::vector<Segment> segments_{agent::all_segment_count};
    std::set<std::pair<std::uint32_t, std::size_t>> held_pieces_; ///< a tid, and a segment that it has claimed
    std::set<std::size_t> held_recipes_;
    std::deque<Found> found_;
    std::uint64_t damaged_ = 0;
};

} // namespace memsample
