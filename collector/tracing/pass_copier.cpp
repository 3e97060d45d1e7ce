#include "tracing/pass_copier.hpp"

namespace memsample {

inline void PassCopier::Cursor::add(const KnownExit& exit, const void* its_values) {
    // As with count_up, a fixed amount is copied, and the next pass writes over what was too much.
    std::size_t done = 0;
    do {
        std::memcpy(values + done / 8, static_cast<const std::uint8_t*>(its_values) + done, overread_bytes);
        done += overread_bytes;
    } while (done < 8 * std::size_t{exit.values});
    *exits++ = exit.number;
    reaches = count_up(reaches, values_so_far << OpenChunk::reach_bits | exit.first_reach, exit.reaches);
    values += exit.values;
    values_so_far += exit.values;
}

void PassCopier::start_batch(OpenChunk& chunk, std::uint32_t view) {
    chunk_ = &chunk;
    view_ = view;
    const BlockEncoder::FreePasses free = chunk.encoder().free_passes(most_rows + overread_bytes);
    cursor_ = {free.exits, free.values, reaches_.data(), 0};
    rows_ = 0;
    row_limit_ = batch_rows;
}

std::size_t PassCopier::copy_known(ByteSpan records) {
    const std::span<const KnownExit> known = known_;
    const std::uint32_t view = view_;
    const std::uint8_t* record = records.data();
    const std::uint8_t* const end = record + records.size();
    Cursor cursor = cursor_;
    auto rows_left = static_cast<std::ptrdiff_t>(row_limit_ - rows_);
    while (rows_left > 0) {
        // The records were last in another core's cache.
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(record) + 2048));
        const std::uint32_t recipe = value_at<std::uint32_t>(record) ^ agent::tag_mark;
        if (recipe >= known.size()) [[unlikely]] {
            break;
        }
        const KnownExit exit = known[recipe];
        if (exit.view != view || exit.record_bytes > end - record) [[unlikely]] {
            break;
        }
        cursor.add(exit, record + agent::tag_bytes);
        rows_left -= exit.rows;
        record += exit.record_bytes;
    }
    cursor_ = cursor;
    rows_ = row_limit_ - static_cast<std::size_t>(rows_left);
    return static_cast<std::size_t>(record - records.data());
}

void PassCopier::add_slowly(const KnownExit& exit, const void* values) {
    cursor_.add(exit, values);
    rows_ += exit.rows;
    // A block with few rows can still bring many slots.
    row_limit_ = chunk_->is_full() ? 0 : row_limit_;
}

void PassCopier::copy_new(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                          const OpenChunk::NumberOf& number_of) {
    known_.resize(std::max(known_.size(), book.entries().size()));
    KnownExit& exit = known_[&last - book.entries().data()] = chunk_->exit_of_record(book, last, number_of);
    exit.view = view_;
    exit.record_bytes = last.record_bytes;
    for (const Entry& entry : std::span(&last - last.position, exit.has_constants ? exit.rows : 0)) {
        if (entry.base_at == 0 && entry.index_at == 0) {
            placer_.place(entry.address_in(record, chunk_->thread_pointer()));
        }
    }
    add_slowly(exit, record + agent::tag_bytes);
}

void PassCopier::copy_from_run(TouchRun& run, const OpenChunk::NumberOf& number_of) {
    const std::uint64_t count = std::min(run.count, OpenChunk::longest_run);
    const std::array<std::uint64_t, overread_bytes / 8> values{run.first.address, run.partner.address};
    add_slowly(chunk_->exit_of_run(run, count, number_of), values.data());
    run.first.address += run.offset_of(count);
    run.partner.address += run.offset_of(count);
    run.count -= count;
}

void PassCopier::end_batch() {
    const Reach* const reaches = chunk_->reaches().data();
    const std::uint64_t* const values = cursor_.values - cursor_.values_so_far;
    const RegionPlacer::ReadyPages ready = placer_.ready_pages();
    for (const std::uint32_t packed : std::span(reaches_.data(), cursor_.reaches)) {
        const Reach& reach = reaches[packed % (1U << OpenChunk::reach_bits)];
        const std::uint64_t* const own = values + (packed >> OpenChunk::reach_bits);
        const std::uint64_t lowest = own[reach.base] + own[reach.index] * reach.scale + reach.lowest;
        if (!ready.hold(lowest, lowest + reach.span)) [[unlikely]] {
            for (const std::uint8_t offset : chunk_->offsets_of(reach)) {
                placer_.place(lowest + offset);
            }
        }
    }
    chunk_->encoder().add_filled({cursor_.exits, cursor_.values}, std::exchange(rows_, 0));
}

} // namespace memsample
