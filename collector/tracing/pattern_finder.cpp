#include "tracing/pattern_finder.hpp"

namespace memsample {

void PatternFinder::add(const ReadPiece& piece, RecipeBook& book, std::size_t new_sites, std::int64_t one_in,
                        const std::stop_token& hurry) {
    constexpr std::size_t bytes_for_a_site = 16 * kib;
    const auto bytes = static_cast<std::int64_t>(piece.body.size());
    bytes_to_spare_ = std::min(
        bytes_to_spare_ + bytes / one_in + static_cast<std::int64_t>(new_sites * bytes_for_a_site), most_to_spare);
    if (bytes_to_spare_ <= 0) {
        return;
    }
    bytes_to_spare_ -= bytes;
    while (votes_.size() * page_votes < book.operands().size()) {
        votes_.emplace_back(page_votes);
    }
    ++piece_;
    // A string instruction can have billions of accesses, and its first ones tell its step.
    std::size_t touches_left = 2 * piece.body.size() + 1024;
    expand_piece(piece, book, hurry, [&](const Touches& touches, std::size_t) {
        vote(touches.all);
        touches_left -= std::min(touches_left, touches.all.size());
        return touches_left > 0;
    });
}

void PatternFinder::vote(std::span<const Touch> touches) {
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
