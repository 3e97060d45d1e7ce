#pragma once

#include "support/hash.hpp"
#include "support/page_size.hpp"
#include "support/units.hpp"

#include <array>
#include <utility>

namespace memsample {

/// The two prefetchers that all large cores have in some form. They only tell whether a miss of L1 was foreseen, and
/// fetch nothing, so the misses stay a measure of the traffic.
class Prefetchers {
public:
    /// `instruction` is any number that tells instructions apart.
    bool foresee(std::uint64_t line, std::uint32_t instruction) {
        const bool by_stream = continues_stream(line);
        return continues_stride(line, instruction) || by_stream;
    }

private:
    struct Walk {
        std::uint64_t line = 0;
        std::uint64_t step = 0;
    };

    /// A stream is a run of near lines within one page.
    bool continues_stream(std::uint64_t line) {
        constexpr std::uint64_t lines_of_a_page = smallest_page_bytes / line_bytes;
        constexpr std::uint64_t reach = 2;
        const std::uint64_t page = line / lines_of_a_page;
        const std::uint64_t last = std::exchange(streams_[page * golden_ratio >> (64 - stream_bits)], line);
        return last / lines_of_a_page == page && line != last && line - last + reach <= 2 * reach;
    }

    /// An instruction's stride is followed once it has repeated, if it is at most half a page.
    bool continues_stride(std::uint64_t line, std::uint32_t instruction) {
        constexpr std::uint64_t longest = smallest_page_bytes / 2 / line_bytes;
        Walk& walk = strides_[instruction % strides_.size()];
        const std::uint64_t step = line - std::exchange(walk.line, line);
        // A stride that is no multiple of a line gives two steps in turns.
        const bool is_repeated = step - std::exchange(walk.step, step) + 1 <= 2;
        return is_repeated && step != 0 && step + longest <= 2 * longest;
    }

    static constexpr unsigned stream_bits = 6;
    std::array<std::uint64_t, 1 << stream_bits> streams_{}; ///< the last line, by a hash of its page
    std::array<Walk, 256> strides_{};
};

} // namespace memsample
