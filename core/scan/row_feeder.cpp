#include "scan/row_feeder.hpp"

namespace memsample {
namespace {

/// Readers say for so many rows at a time whether they take them folded.
constexpr std::size_t rows_of_a_span = 8 * RowCutter::most_rows;

FieldSet fields_of(const RowFeeder::Readers& readers) {
    FieldSet fields;
    for (const ScanReader* const reader : readers) {
        fields |= reader->filter.fields();
    }
    return fields;
}

std::vector<const Needs*> needs_of(const RowFeeder::Readers& readers) {
    std::vector<const Needs*> needs;
    for (const ScanReader* const reader : readers) {
        needs.push_back(&reader->reading.needs);
    }
    return needs;
}

} // namespace

void RowFeeder::feed(const DecodedChunk& chunk, std::size_t index, const Readers& readers, std::size_t lane) {
    if (readers.empty()) {
        return;
    }
    chunk_index_ = index;
    lane_ = lane;
    if (!RepeatFolder::can_fold(tables_, chunk)) {
        RowCutter cutter(tables_, chunk, fields_of(readers));
        feed_plain(cutter, chunk.rows, readers);
        return;
    }
    folder_.start(chunk, needs_of(readers));
    std::optional<RowCutter> cutter;
    FieldSet cut_fields;
    for (std::size_t row = 0; row < chunk.rows; row += rows_of_a_span) {
        const std::size_t end_row = std::min(row + rows_of_a_span, chunk.rows);
        const TimeSpan times{chunk.trace.head.time_at(row), chunk.trace.head.time_at(end_row - 1)};
        Readers folded;
        Readers plain;
        for (const ScanReader* const reader : readers) {
            (reader->reading.takes_folded(times) && reader->filter.takes_folded(times) ? folded : plain)
                .push_back(reader);
        }
        feed_folded(row, end_row, folded);
        if (plain.empty()) {
            continue;
        }
        if (const FieldSet fields = fields_of(plain); !cutter || fields != cut_fields) {
            cutter.emplace(tables_, chunk, cut_fields = fields);
        }
        cutter->skip_to(row);
        feed_plain(*cutter, end_row, plain);
    }
}

void RowFeeder::feed_plain(RowCutter& cutter, std::size_t end_row, const Readers& readers) {
    const bool needs_objects =
        std::ranges::any_of(readers, [](const ScanReader* reader) { return reader->filter.needs_objects(); });
    while (cutter.next_row() < end_row) {
        const Rows& rows = cutter.next(end_row);
        give(rows, needs_objects ? objects_.find(rows) : ColumnView(), readers);
    }
}

void RowFeeder::feed_folded(std::size_t row, std::size_t end_row, const Readers& readers) {
    while (row < end_row && !readers.empty()) {
        const Rows& rows = folder_.fold(row, end_row);
        give(rows, folder_.objects(), readers);
    }
}

void RowFeeder::give(const Rows& rows, ColumnView objects, const Readers& readers) {
    for (const ScanReader* const reader : readers) {
        if (Batch batch = reader->filter.pick(rows, objects, buffers_); batch.size > 0) {
            batch.stands_for = reader->chunks.stands_for[chunk_index_];
            reader->reading.add(lane_, batch);
        }
    }
}

void RowFeeder::feed_merged(const Rows& rows, Range interval, const ScanReader& reader) {
    const ColumnView objects = reader.filter.needs_objects() ? objects_.find(rows) : ColumnView();
    if (Batch batch = reader.filter.pick(rows, objects, buffers_); batch.size > 0) {
        batch.interval = interval;
        reader.reading.add(0, batch);
    }
}

} // namespace memsample
