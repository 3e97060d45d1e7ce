#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace memsample {

/// Stamps are handed out in rising order, and later die. This counts the live ones after any stamp.
///
/// A bit says whether a stamp is dead. Over the words of bits stands a tree with 16 children to a node, in which each
/// child knows how many stamps are dead in its later siblings. So a count is one addition for each level, a death is
/// one vector addition for each level, and neither has a branch that the data decides.
class StampSet {
public:
    /// Stamp 0 is dead from the start. It lies before all others, so killing it again changes no count.
    StampSet() { clear(1); }

    std::uint32_t capacity() const { return static_cast<std::uint32_t>(dead_.size() * word_stamps); }
    /// Makes all stamps but 0 live, with room for at least so many.
    void clear(std::uint64_t stamps);

    bool is_live(std::uint32_t stamp) const { return (dead_[stamp / word_stamps] >> stamp % word_stamps & 1) == 0; }

    void kill(std::uint32_t stamp) {
        std::uint32_t child = stamp / word_stamps;
        dead_[child] |= std::uint64_t{1} << stamp % word_stamps;
        for (std::vector<Node>& level : levels_) {
            level[child / children].add_to_those_before(child % children);
            child /= children;
        }
    }

    /// Of those between a live stamp and `end`. None from `end` on may be dead.
    std::uint32_t live_after(std::uint32_t stamp, std::uint32_t end) const {
        std::uint32_t child = stamp / word_stamps;
        std::uint32_t dead = std::popcount(dead_[child] >> stamp % word_stamps);
        for (const std::vector<Node>& level : levels_) {
            dead += level[child / children].dead_later[child % children];
            child /= children;
        }
        return end - stamp - 1 - dead;
    }

    /// For each of the stamps in turn, puts `live_after` in its place, and kills it.
    void count_and_kill(std::span<std::uint32_t> stamps, std::uint32_t end);

    /// The live stamp that has `count` live ones between it and `end`. There must be one.
    std::uint32_t with_live_after(std::uint64_t count, std::uint32_t end) const;
    /// The nearest live stamp on either side; 0 if there is none. The one before `end` must be live.
    std::uint32_t previous_live(std::uint32_t stamp) const;
    std::uint32_t next_live(std::uint32_t stamp, std::uint32_t end) const;

    /// Gives each live stamp its place among the live ones, from 1.
    class Ranks {
    public:
        explicit Ranks(const StampSet& set);
        std::uint32_t of(std::uint32_t stamp) const {
            const std::uint64_t earlier_bits = (std::uint64_t{1} << stamp % word_stamps) - 1;
            return 1 + live_before_[stamp / word_stamps] + std::popcount(~dead_[stamp / word_stamps] & earlier_bits);
        }

    private:
        const std::vector<std::uint64_t>& dead_;
        std::vector<std::uint32_t> live_before_; ///< by word
    };

private:
    static constexpr std::uint32_t word_stamps = 64;
    static constexpr std::uint32_t children = 16;

    struct alignas(64) Node {
        std::array<std::uint32_t, children> dead_later{};

        void add_to_those_before(std::uint32_t child) {
            static constexpr std::array<std::uint32_t, 2 * std::size_t{children}> ones_then_zeros{
                1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
            // Left to itself, the compiler adds them one by one.
            using Four [[gnu::vector_size(16)]] = std::uint32_t;
#pragma GCC unroll 4
            for (std::uint32_t first = 0; first < children; first += 4) {
                Four counts{};
                Four steps{};
                std::memcpy(&counts, &dead_later[first], sizeof counts);
                std::memcpy(&steps, &ones_then_zeros[children - child + first], sizeof steps);
                counts += steps;
                std::memcpy(&dead_later[first], &counts, sizeof counts);
            }
        }
    };

    std::vector<std::uint64_t> dead_;
    std::vector<std::vector<Node>> levels_; ///< from the words up to the root
};

} // namespace memsample
