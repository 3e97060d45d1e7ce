#pragma once

// The order in which a chunk's sites ran. Sites are numbered as they first appear, so a path, which ends
// where the number stops rising, is most often one pass through a loop. Rules make pairs and repeats of
// paths, and of other rules.

#include "support/bytes.hpp"

#include <array>

namespace memsample {

inline constexpr std::size_t max_path_length = 1024;

/// A symbol, so many times over.
struct PathRun {
    std::uint32_t symbol = 0;
    std::uint32_t count = 0;
};

/// The parts of the grammar, for each row's site number.
std::array<Bytes, 4> encode_paths(std::span<const std::uint32_t> numbers);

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
    std::vector<PathRun> pending_; ///< the next is last
};

} // namespace memsample
