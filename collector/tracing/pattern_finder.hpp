#pragma once

#include "store/session_writer.hpp"
#include "tracing/record_expander.hpp"

namespace memsample {

/// Finds the usual step of each operand in one recipe book, by a majority vote.
class PatternFinder {
public:
    /// Whether a piece is worth looking at: the first ones are, and then a part of the rest.
    bool starts_piece(std::size_t bytes, std::size_t operands);
    void add(std::span<const Touch> touches);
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

    /// By operand. They are in pages, since a single vector would need three times their size while it grows.
    std::vector<std::vector<Vote>> votes_;
    std::uint64_t piece_ = 0;
    std::int64_t bytes_to_spare_ = 8 * mib;
};

} // namespace memsample
