#include "scan/time_merger.hpp"

#include <algorithm>

namespace memsample {
namespace {

bool is_due(std::uint64_t time, std::uint64_t horizon) {
    return time < horizon || horizon == UINT64_MAX;
}

} // namespace

void TimeMerger::add(std::shared_ptr<const DecodedChunk> chunk) {
    if (!chunk->is_trace()) {
        samples_.push_back({std::move(chunk)});
        return;
    }
    RowCutter cutter(tables_, *chunk, fields_);
    queue_next_interval(std::make_unique<OpenTrace>(OpenTrace{std::move(chunk), std::move(cutter)}));
}

void TimeMerger::release(std::uint64_t horizon, const Take& take) {
    release_samples(horizon, take);
    release_traces(horizon, take);
}

void TimeMerger::queue_next_interval(std::unique_ptr<OpenTrace> trace) {
    if (trace->cutter.is_done()) {
        return;
    }
    const std::vector<TimeMark>& marks = trace->chunk->trace.head.marks;
    const auto after = std::ranges::upper_bound(marks, trace->cutter.next_row(), {}, &TimeMark::row);
    const StoredChunk& stored = trace->chunk->stored;
    trace->interval = {after != marks.begin() ? after[-1].time : stored.first_time,
                       after != marks.end() ? after->time : stored.last_time};
    trace->end_row = after != marks.end() ? after->row : trace->chunk->rows;
    const std::uint64_t end = trace->interval.end;
    traces_.emplace(end, std::move(trace));
}

void TimeMerger::release_traces(std::uint64_t horizon, const Take& take) {
    while (!traces_.empty() && is_due(traces_.begin()->first, horizon)) {
        std::unique_ptr<OpenTrace> trace = std::move(traces_.extract(traces_.begin()).mapped());
        while (trace->cutter.next_row() < trace->end_row) {
            take(trace->cutter.next(trace->end_row), trace->interval);
        }
        queue_next_interval(std::move(trace));
    }
}

void TimeMerger::release_samples(std::uint64_t horizon, const Take& take) {
    struct DueRow {
        std::uint64_t time;
        std::uint32_t chunk;
        std::uint32_t row;
    };
    std::vector<DueRow> due;
    for (std::uint32_t index = 0; index < samples_.size(); ++index) {
        OpenSamples& open = samples_[index];
        for (; open.next_row < open.chunk->rows; ++open.next_row) {
            const std::uint64_t time = open.chunk->sample_field(Field::time, open.next_row);
            if (!is_due(time, horizon)) {
                break;
            }
            due.push_back({time, index, open.next_row});
        }
    }
    std::ranges::stable_sort(due, {}, &DueRow::time);
    for (std::span<const DueRow> left = due; !left.empty();) {
        Rows rows{std::min(left.size(), RowCutter::most_rows)};
        rows.repeats = Rows::no_repeats(rows.size);
        fields_.for_each([&](Field field) {
            merged_[field].resize(rows.size);
            std::ranges::transform(left.first(rows.size), merged_[field].begin(), [&](const DueRow& next) {
                return samples_[next.chunk].chunk->sample_field(field, next.row);
            });
            rows.columns[field] = merged_[field];
        });
        take(rows, {});
        left = left.subspan(rows.size);
    }
    std::erase_if(samples_, [](const OpenSamples& open) { return open.next_row == open.chunk->rows; });
}

} // namespace memsample
