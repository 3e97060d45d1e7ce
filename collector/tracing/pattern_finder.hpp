#pragma once

#include "store/session_writer.hpp"
#include "tracing/access_sink.hpp"

namespace memsample {

/// Finds the usual step of each operand in one recipe book, by a majority vote.
class PatternFinder {
public:
    /// It looks at the first pieces, at those that bring new sites, and at one in so many of the rest.
    void add(const ReadPiece& piece, RecipeBook& book, std::size_t new_sites, std::int64_t one_in,
             const std::stop_token& hurry);
    /// For the operands that have a site. `written` has the steps behind each site's pattern so far, as a
    /// pattern only replaces one with less behind it.
    void write(const std::vector<Operand>& operands, SessionWriter& writer, std::vector<std::uint64_t>& written) const;

private:
    struct Vote {
        std::uint64_t address = 0;
        std::uint64_t piece = 0; ///< a step counts only within one
        std::uint64_t stride = 0;
        std::uint64_t lead = 0;
        std::uint64_t steps = 0;
        std::uint64_t matches = 0;
    };

    static constexpr std::size_t page_votes = 256;
    static constexpr std::int64_t most_to_spare = 8 * mib;

    void vote(std::span<const Touch> touches);

    /// By operand. They are in pages, since a single vector would need three times their size while it grows.
    std::vector<std::vector<Vote>> votes_;
    std::uint64_t piece_ = 0;
    std::int64_t bytes_to_spare_ = most_to_spare;
};

} // namespace memsample
