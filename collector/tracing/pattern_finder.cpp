#include "tracing/pattern_finder.hpp"

namespace memsample {

bool PatternFinder::starts_piece(std::size_t bytes, std::size_t operands) {
    constexpr std::int64_t one_in = 8;
    const bool looks = bytes_to_spare_ > 0;
    bytes_to_spare_ += static_cast<std::int64_t>(bytes) * (looks ? 1 - one_in : 1) / one_in;
    while (looks && votes_.size() * page_votes < operands) {
        votes_.emplace_back(page_votes);
    }
    ++piece_;
    return looks;
}

void PatternFinder::add(std::span<const Touch> touches) {
    for (const Touch& touch : touches) {
        Vote& vote = votes_[touch.operand / page_votes][touch.operand % page_votes];
        const std::uint64_t step = touch.address - std::exchange(vote.address, touch.address);
        if (std::exchange(vote.piece, piece_) != piece_) {
            continue;
        }
        ++vote.steps;
        if (step == vote.stride) {
            ++vote.lead;
            ++vote.matches;
        } else if (vote.lead > 0) {
            --vote.lead;
        } else {
            vote.stride = step;
            vote.lead = vote.matches = 1;
        }
    }
}

void PatternFinder::write(const std::vector<Operand>& operands, SessionWriter& writer,
                          std::vector<std::uint64_t>& written) const {
    for (std::size_t index = 0; index < std::min(votes_.size() * page_votes, operands.size()); ++index) {
        const Id site = operands[index].site;
        if (site == 0) {
            continue;
        }
        const Vote& vote = votes_[index / page_votes][index % page_votes];
        written.resize(std::max<std::size_t>(written.size(), site + 1));
        if (vote.steps > 2 * written[site]) {
            written[site] = vote.steps;
            writer.add(Pattern{site, vote.steps, vote.matches, static_cast<std::int64_t>(vote.stride)});
        }
    }
}

} // namespace memsample
