#pragma once

// The order in which a chunk's sites ran. Sites are numbered as they first appear, so a path, which ends
// where the number stops rising, is most often one pass through a loop. Rules make pairs and repeats of
// paths, and of other rules.

#include "support/bytes.hpp"

#include <array>

namespace memsample {

inline constexpr std::size_t max_path_length = 1024;

class PathEncoder {
public:
    void add(std::uint32_t number) {
        // While a loop keeps to its path, its passes are only counted.
        if (next_in_loop_ == loop_end_ && number == loop_first_) {
            ++runs_.back().count;
            next_in_loop_ = loop_start_ + 1;
        } else if (next_in_loop_ < loop_end_ && number == numbers_[next_in_loop_]) {
            ++next_in_loop_;
        } else {
            add_outside_loop(number);
        }
    }

    std::size_t bytes_held() const { return sizeof(std::uint32_t) * numbers_.size() + sizeof(Run) * runs_.size(); }
    /// Ends the encoder's use.
    std::array<Bytes, 4> finish();

    struct Run {
        std::uint32_t symbol = 0;
        std::uint32_t count = 0;
    };

private:
    void add_outside_loop(std::uint32_t number);
    void leave_loop();
    void append(std::uint32_t number);
    void end_path();
    std::uint32_t& slot_for(std::uint64_t hash, std::span<const std::uint32_t> numbers);
    std::span<const std::uint32_t> path(std::size_t index) const {
        return {numbers_.data() + starts_[index], numbers_.data() + starts_[index + 1]};
    }

    std::vector<std::uint32_t> numbers_;   ///< of each different path, and then of the open one
    std::vector<std::uint32_t> starts_{0}; ///< likewise
    std::vector<std::uint64_t> hashes_;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64); ///< a path's index plus one
    std::vector<Run> runs_;
    std::uint64_t hash_ = 0;
    std::uint32_t next_lowest_ = 0;
    // In a loop there is no open path. The pass that is under way is not counted yet.
    std::size_t loop_start_ = 0;
    std::size_t loop_end_ = 0; ///< 0 outside a loop
    std::size_t next_in_loop_ = 1;
    std::uint32_t loop_first_ = 0;
};

/// Gives the paths back, a loop at a time. It never expands the grammar.
class PathDecoder {
public:
    struct Loop {
        std::span<const std::uint32_t> path; ///< its numbers rise
        std::uint64_t passes = 0;
    };

    PathDecoder() = default;
    /// Throws FormatError unless the parts make exactly `rows` numbers, all below `sites`.
    PathDecoder(const std::array<ByteSpan, 4>& parts, std::size_t sites, std::size_t rows);

    /// Only while there are rows left.
    Loop next();

private:
    class Parser;
    enum class Shape : std::uint8_t { path, pair, repeat };
    struct Symbol {
        Shape shape;
        std::uint8_t depth;
        std::uint32_t first;  ///< a symbol, or where the path starts
        std::uint32_t second; ///< a symbol, the count, or the path's length
        std::uint32_t rows;
    };

    std::vector<std::uint32_t> numbers_;
    std::vector<Symbol> symbols_;
    std::vector<PathEncoder::Run> pending_; ///< the next is last
};

} // namespace memsample
