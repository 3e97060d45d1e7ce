#include "tracing/pass_copier.hpp"

#include <bit>

namespace memsample {

[[gnu::always_inline]] inline void PassCopier::Cursor::copy_values(const std::uint8_t* from, std::size_t count) const {
    // As with write_fours, a fixed amount is copied, and the next pass writes over what was too much.
    constexpr std::size_t usual_count = overread_bytes / sizeof(std::uint64_t);
    std::memcpy(values + value_count, from, overread_bytes);
    for (std::size_t done = usual_count; done < count; done += usual_count)
        [[unlikely]] {
            std::memcpy(values + value_count + done, from + 8 * done, overread_bytes);
        }
}

[[gnu::always_inline]] inline void PassCopier::Cursor::add_pass(const KnownExit& exit, std::size_t its_values) {
    const std::size_t count = exit.reaches;
    write_fours(reaches, exit.first_reaches, 4, count);
    write_fours(reaches + most_reaches, four_times(value_count), 0, count);
    *exits++ = exit.number;
    reaches += count;
    value_count += its_values;
}

void PassCopier::start_batch(OpenChunk& chunk, std::uint32_t view) {
    chunk_ = &chunk;
    view_key_ = std::uint64_t{view} << 32;
    const BlockEncoder::FreePasses free = chunk.encoder().free_passes(most_rows + overread_bytes);
    cursor_ = {free.exits, free.values, reaches_.data(), 0};
    rows_ = 0;
    row_limit_ = batch_rows;
}

std::size_t PassCopier::copy_known(ByteSpan records) {
    const KnownRecord* const known = known_.data();
    const std::size_t recipe_mask = known_.size() - 1;
    const std::uint64_t view_key = view_key_;
    const std::uint8_t* record = records.data();
    // Only the records that surely end within the piece are taken here.
    const std::uint8_t* const end =
        record + records.size() - std::min<std::size_t>(records.size(), agent::max_record_bytes);
    Cursor cursor = cursor_;
    auto rows_left = static_cast<std::ptrdiff_t>(row_limit_ - rows_);
    while (rows_left > 0 && record < end) {
        // The records were last in another core's cache.
        __builtin_prefetch(record + agent::max_record_bytes);
        const auto tag = value_at<std::uint32_t>(record);
        const KnownRecord& its = known[tag & recipe_mask];
        if (its.key != (view_key | tag)) [[unlikely]] {
            break;
        }
        // The size comes from the tag, so the next record is found without waiting for the table.
        const std::size_t words = agent::words_of_tag(tag);
        rows_left -= its.exit.rows;
        cursor.copy_values(record + agent::tag_bytes, words);
        cursor.add_pass(its.exit, words);
        record += agent::tag_bytes + 8 * words;
    }
    cursor_ = cursor;
    rows_ = row_limit_ - static_cast<std::size_t>(rows_left);
    return static_cast<std::size_t>(record - records.data());
}

void PassCopier::stop_if_chunk_is_full() {
    // A block with few rows can still bring many slots.
    row_limit_ = chunk_->is_full() ? 0 : row_limit_;
}

void PassCopier::copy_simple(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                             const OpenChunk::NumberOf& number_of) {
    const auto recipe = static_cast<std::uint32_t>(&last - book.entries().data());
    if (recipe >= known_.size()) {
        known_.resize(std::bit_ceil(recipe + std::size_t{1}));
    }
    KnownRecord& its = known_[recipe];
    if (const std::uint64_t key = view_key_ | agent::tag_of(recipe, last.record_bytes); its.key != key) {
        its = {key, chunk_->exit_of_record(book, last, number_of)};
        for (const Entry& entry : std::span(&last - last.position, its.exit.has_constants ? its.exit.rows : 0)) {
            if (entry.base_at == 0 && entry.index_at == 0) {
                placer_.place(entry.address_in(record, chunk_->thread_pointer()));
            }
        }
        stop_if_chunk_is_full();
    }
    cursor_.copy_values(record + agent::tag_bytes, its.exit.values);
    cursor_.add_pass(its.exit, its.exit.values);
    rows_ += its.exit.rows;
}

void PassCopier::copy_from_run(TouchRun& run, const OpenChunk::NumberOf& number_of) {
    const std::uint64_t count = std::min(run.count, OpenChunk::longest_run);
    const OpenChunk::RunKey key = OpenChunk::key_of(run, count);
    KnownRun& its = known_runs_[(key[0] + key[1]) * golden_ratio >> (64 - known_run_bits)];
    if (its.view_key != view_key_ || its.key[0] != key[0] || its.key[1] != key[1]) {
        its = {view_key_, key, chunk_->exit_of_run(run, count, number_of)};
        stop_if_chunk_is_full();
    }
    cursor_.values[cursor_.value_count] = std::exchange(run.first.address, run.first.address + run.offset_of(count));
    cursor_.values[cursor_.value_count + 1] =
        std::exchange(run.partner.address, run.partner.address + run.offset_of(count));
    cursor_.add_pass(its.exit, its.exit.values);
    rows_ += its.exit.rows;
    run.count -= count;
}

void PassCopier::end_batch() {
    const AccessReach* const reaches = chunk_->reaches().data();
    const std::uint64_t* const values = cursor_.values;
    const RegionPlacer::ReadyPages ready = placer_.ready_pages();
    const std::uint16_t* const end = cursor_.reaches;
    const auto lowest_of = [&](const std::uint16_t* next) {
        return reaches[*next].lowest.with(values + next[most_reaches]);
    };
    for (const std::uint16_t* next = reaches_.data(); next < end; ++next) {
        // With no call in it, this loop keeps all that it needs in registers.
        for (; next < end; ++next) {
            if (const std::uint64_t lowest = lowest_of(next); !ready.hold(lowest, lowest + reaches[*next].span))
                [[unlikely]] {
                break;
            }
        }
        for (const std::uint8_t offset : next < end ? chunk_->offsets_of(reaches[*next]) : ByteSpan()) {
            placer_.place(lowest_of(next) + offset);
        }
    }
    chunk_->encoder().add_filled({cursor_.exits, cursor_.values + cursor_.value_count}, std::exchange(rows_, 0));
}

} // namespace memsample
