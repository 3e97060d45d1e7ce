#include "tracing/open_chunk.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// From a place in a record to the number of its value, counted from 1.
std::uint8_t value_number(std::uint16_t place) {
    return static_cast<std::uint8_t>((place + agent::tag_bytes) / 8);
}

/// Of the whole block, as later records may run further into it.
Bytes registers_of_block(std::span<const Entry> entries, std::size_t first) {
    Bytes registers;
    registers.reserve(max_block_slots);
    const auto note = [&](std::uint16_t place, std::uint8_t its_register) {
        if (const std::size_t number = value_number(place); number > 0) {
            registers.resize(std::max(registers.size(), number));
            registers[number - 1] = its_register;
        }
    };
    for (std::size_t at = first; at < entries.size() && entries[at].is_simple && entries[at].position == at - first;
         ++at) {
        note(entries[at].base_at, entries[at].base_register);
        note(entries[at].index_at, entries[at].index_register);
    }
    return registers;
}

} // namespace

KnownExit OpenChunk::exit_of_record(const RecipeBook& book, const Entry& last, const NumberOf& number_of) {
    const auto recipe = static_cast<std::uint32_t>(&last - book.entries().data());
    if (const auto known = exits_of_records_.find(recipe); known != exits_of_records_.end()) {
        return known->second;
    }
    const std::uint32_t first = recipe - last.position;
    const auto [block, is_new] = blocks_of_records_.try_emplace(first);
    if (is_new) {
        block->second = encoder_->add_block(registers_of_block(book.entries(), first));
    }
    for (std::size_t at = first + encoder_->code().blocks[block->second].accesses.size(); at <= recipe; ++at) {
        const Entry& entry = book.entries()[at];
        encoder_->add_access(block->second, {entry.displacement + (thread_pointer_ & entry.thread_mask),
                                             number_of(entry.operand, entry.size), value_number(entry.base_at),
                                             value_number(entry.index_at), entry.index_scale});
    }
    return exits_of_records_[recipe] = add_exit(block->second, last.position + 1U);
}

KnownExit OpenChunk::exit_of_run(const TouchRun& run, std::uint64_t count, const NumberOf& number_of) {
    const RunKey exit_key = key_of(run, count);
    if (const auto known = exits_of_runs_.find(exit_key); known != exits_of_runs_.end()) {
        return known->second;
    }
    const std::size_t turns = run.has_partner() ? 2 : 1;
    const auto [block, is_new] = blocks_of_runs_.try_emplace(key_of(run, 0));
    if (is_new) {
        block->second = encoder_->add_block(Bytes(turns, not_a_register));
    }
    for (std::size_t at = encoder_->code().blocks[block->second].accesses.size(); at < turns * count; ++at) {
        const Touch& touch = at % turns == 0 ? run.first : run.partner;
        encoder_->add_access(block->second, {run.offset_of(at / turns), number_of(touch.operand, touch.size),
                                             static_cast<std::uint8_t>(at % turns + 1)});
    }
    return exits_of_runs_[exit_key] = add_exit(block->second, turns * count);
}

KnownExit OpenChunk::add_exit(std::uint32_t block, std::size_t accesses) {
    KnownExit exit{.first_reaches = four_from(reaches_.size()),
                   .number = encoder_->add_exit(block, static_cast<std::uint8_t>(accesses)),
                   .rows = static_cast<std::uint8_t>(accesses),
                   .values = encoder_->code().exits.back().values};
    std::array<BlockAccess, max_block_accesses> sorted;
    const auto end = std::copy_n(encoder_->code().blocks[block].accesses.begin(), accesses, sorted.begin());
    const auto values_of = [](const BlockAccess& access) {
        return access.base << 16 | access.index << 8 | access.scale;
    };
    std::ranges::sort(sorted.begin(), end, {}, [&](const BlockAccess& access) {
        return std::pair(values_of(access), static_cast<std::int64_t>(access.displacement));
    });
    const BlockAccess* lowest = nullptr;
    for (const BlockAccess& access : std::span(sorted.begin(), end)) {
        if (access.base == 0 && access.index == 0) {
            exit.has_constants = true;
            continue;
        }
        if (lowest == nullptr || values_of(*lowest) != values_of(access) ||
            access.displacement - lowest->displacement > UINT8_MAX) {
            lowest = &access;
            reaches_.push_back(
                {AddressFormula::of(access), 0, static_cast<std::uint32_t>(offsets_.size()) % (1U << 24)});
            offsets_.push_back(0);
            ++exit.reaches;
        }
        reaches_.back().span =
            offsets_.emplace_back(static_cast<std::uint8_t>(access.displacement - lowest->displacement));
        ++offsets_[reaches_.back().offsets];
    }
    return exit;
}

} // namespace memsample
