#include "locality/burst_counter.hpp"

#include <algorithm>
#include <bit>

namespace memsample {
namespace {

constexpr std::uint32_t stamps_in_a_word = 64;
/// A count goes through the words of one block and then through the later blocks. This keeps both few.
constexpr std::uint32_t stamps_in_a_block = 1 << 14;
constexpr std::uint32_t words_in_a_block = stamps_in_a_block / stamps_in_a_word;

} // namespace

BurstCounter::Reuse BurstCounter::measure(std::uint64_t address, std::uint64_t size) {
    const std::uint64_t last_line = (address + std::max<std::uint64_t>(size, 1) - 1) / line_bytes;
    Reuse reuse{.age = next_stamp_ - stamps_.peek(address / line_bytes)};
    for (std::uint64_t line = address / line_bytes; line <= last_line; ++line) {
        places_.assign(1, stamps_.place_of(line));
        const std::uint32_t stamp = stamps_[places_.front()];
        reuse.lines = std::max(reuse.lines, stamp == 0 ? Distance::infinite : live_after(stamp));
        touch_places();
    }
    reuse.age = reuse.lines == Distance::infinite ? clock() : reuse.age;
    return reuse;
}

void BurstCounter::add_further_lines(std::uint64_t address, std::uint64_t size) {
    for (std::uint64_t further = 1; further * line_bytes < address % line_bytes + size; ++further) {
        places_.push_back(stamps_.place_of(address / line_bytes + further));
    }
}

// Each step has a loop of its own: see docs/architecture.md on loops that store through a lookup.
void BurstCounter::touch_places() {
    std::uint32_t* const stamps = stamps_.all().data();
    std::uint32_t next = next_stamp_;
    for (std::uint32_t& place : places_) {
        place = std::exchange(stamps[place], next++);
    }
    next_stamp_ = next;
    dead_in_block_.resize(next / stamps_in_a_block + 1);
    dead_.resize(dead_in_block_.size() * words_in_a_block);

    // A new line kills stamp 0, which lies before all that are counted.
    std::uint64_t new_lines = 0;
    for (const std::uint32_t old : places_) {
        new_lines += old == 0 ? 1 : 0;
        dead_[old / stamps_in_a_word] |= std::uint64_t{1} << old % stamps_in_a_word;
        ++dead_in_block_[old / stamps_in_a_block];
    }
    lines_ += new_lines;
}

std::uint64_t BurstCounter::live_after(std::uint32_t stamp) const {
    const std::uint32_t block = stamp / stamps_in_a_block;
    const std::uint32_t last_word = std::min((block + 1) * words_in_a_block - 1, next_stamp_ / stamps_in_a_word);
    std::uint64_t dead = std::popcount(dead_[stamp / stamps_in_a_word] >> stamp % stamps_in_a_word);
    for (std::uint32_t word = stamp / stamps_in_a_word + 1; word <= last_word; ++word) {
        dead += std::popcount(dead_[word]);
    }
    for (std::size_t later = block + 1; later < dead_in_block_.size(); ++later) {
        dead += dead_in_block_[later];
    }
    return next_stamp_ - stamp - 1 - dead;
}

} // namespace memsample
