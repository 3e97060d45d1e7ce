#include "join/row_joiner.hpp"

#include "store/packing.hpp"
#include "trace/trace_decoder.hpp"

#include <algorithm>
#include <numeric>

namespace memsample {
namespace {

/// Rows that are sorted at once: 64 MiB.
constexpr double rows_in_a_window = 1 << 19;

template <class Take> void for_each_sample(ByteSpan payload, std::size_t rows, const Translation& to, Take take) {
    SampleColumns columns;
    ColumnReader reader(payload, rows, columns.values);
    for (std::uint32_t number = 1; number <= field_count; ++number) {
        reader.integers(number);
    }
    for (std::size_t row = 0; row < rows; ++row) {
        Sample sample;
        for (std::size_t field = 0; field < field_count; ++field) {
            sample.values[field] = columns.values[field][row];
        }
        sample[Field::time] += to.shift;
        sample[Field::stream] = to.streams(sample[Field::stream]);
        sample[Field::thread] = to.threads(sample[Field::thread]);
        sample[Field::site] = to.sites(sample[Field::site]);
        sample[Field::region] = to.regions(sample[Field::region]);
        sample[Field::call] = to.calls(sample[Field::call]);
        sample[Field::burst] = to.bursts(sample[Field::burst]);
        take(sample);
    }
}

/// Only the head of a trace's chunk has ids and times.
Chunk translated_trace(ByteSpan payload, ChunkEntry entry, const Translation& to) {
    ByteReader reader(unpack_trace(payload, entry.rows));
    TraceHead head = TraceHead::read(reader, entry.rows);
    head.stream = to.streams(head.stream);
    head.thread = to.threads(head.thread);
    head.window = to.windows(head.window);
    std::ranges::for_each(head.sites, [&](TraceSite& site) { site.id = to.sites(site.id); });
    std::ranges::for_each(head.marks, [&](TimeMark& mark) { mark.time += to.shift; });
    std::ranges::for_each(head.placements, [&](Placement& place) { place.region = to.regions(place.region); });
    std::ranges::for_each(head.localities, [&](Locality& place) { place.region = to.regions(place.region); });
    std::ranges::for_each(head.first_touches, [&](FirstTouches& first) { first.site = to.sites(first.site); });
    Bytes bytes;
    head.write(bytes);
    entry.streams = stream_bit(head.stream);
    entry.first_time += to.shift;
    entry.last_time += to.shift;
    Chunk chunk{entry};
    compress_parts(std::array{ByteSpan(bytes), reader.rest()}, Effort::quick, chunk.payload);
    return chunk;
}

} // namespace

void RowJoiner::add(const std::filesystem::path& path, const Session& session, Translation translation,
                    const Job& job) {
    const Translation& to = inputs_.emplace_back(Input{path, std::move(translation)}).to;
    std::uint32_t burst_streams = 0;
    for (const Stream& stream : session.tables().streams) {
        burst_streams |= stream.source == Source::bursts ? stream_bit(stream.id) : 0;
    }
    for (const ChunkEntry& chunk : session.sample_chunks()) {
        job.step(0, 0);
        try {
            if (chunk.kind == ChunkKind::accesses) {
                writer_.add(translated_trace(session.file().read_payload(chunk), chunk, to));
            } else if ((chunk.streams & burst_streams) != 0) {
                for_each_sample(session.file().read_payload(chunk), chunk.rows, to,
                                [this](const Sample& sample) { writer_.add(sample); });
            } else {
                waiting_.push_back(
                    {inputs_.size() - 1, chunk, chunk.first_time + to.shift, chunk.last_time + to.shift});
            }
        } catch (const FormatError&) {
            session.note_damage(chunk);
        }
    }
    for (const ChunkEntry& chunk : session.heap_chunks()) {
        job.step(0, 0);
        for (HeapEvent& event : session.read_heap_events(chunk)) {
            event.call = to.calls(event.call);
            event.thread = to.threads(event.thread);
            event.microseconds = to.microseconds(event.microseconds);
            writer_.add(event);
        }
    }
    for (const ChunkEntry& chunk : session.message_chunks()) {
        job.step(0, 0);
        for (Message& message : session.read_messages(chunk)) {
            message.thread = to.threads(message.thread);
            message.region = to.regions(message.region);
            message.site = to.sites(message.site);
            message.start = to.time(message.start);
            writer_.add(std::move(message));
        }
    }
}

/// The latest time up to which the rows from `begin` on fit in a window, were each chunk's evenly spread.
std::uint64_t RowJoiner::window_end(std::span<const Waiting> waiting, std::uint64_t begin) {
    const auto rows_up_to = [&](std::uint64_t end) {
        double rows = 0;
        for (auto next = waiting.begin(); next != waiting.end() && next->first_time <= end && rows <= rows_in_a_window;
             ++next) {
            const std::uint64_t from = std::max(next->first_time, begin);
            const std::uint64_t to = std::max(std::min(next->last_time, end), from);
            rows += next->chunk.rows * (static_cast<double>(to - from) + 1) /
                    (static_cast<double>(next->last_time - next->first_time) + 1);
        }
        return rows;
    };
    std::uint64_t low = begin;
    for (std::uint64_t high = UINT64_MAX; low < high;) {
        const std::uint64_t middle = std::midpoint(high, low);
        rows_up_to(middle) <= rows_in_a_window ? low = middle : high = middle - 1;
    }
    return low;
}

void RowJoiner::write_in_time_order(const std::vector<Sample>& rows) {
    std::vector<std::pair<std::uint64_t, std::size_t>> order;
    order.reserve(rows.size());
    for (const Sample& row : rows) {
        order.emplace_back(row[Field::time], order.size());
    }
    std::ranges::sort(order);
    for (const auto& [time, index] : order) {
        writer_.add(rows[index]);
    }
}

std::vector<std::uint64_t> RowJoiner::merge_samples(const Job& job) {
    std::vector<std::uint64_t> unread(inputs_.size());
    std::ranges::stable_sort(waiting_, {}, &Waiting::first_time);
    std::vector<Sample> rows;
    std::span<Waiting> left(waiting_);
    for (std::uint64_t begin = 0; !left.empty();) {
        const std::uint64_t end = window_end(left, begin);
        const auto reached = std::ranges::upper_bound(left, end, {}, &Waiting::first_time);
        for (Waiting& next : std::span(left.begin(), reached)) {
            job.step(waiting_.size() - left.size(), waiting_.size());
            // A chunk's first and last windows also take the rows that its summary is wrong about.
            const std::uint64_t from = next.first_time >= begin ? 0 : begin;
            const std::uint64_t to = next.last_time <= end ? UINT64_MAX : end;
            try {
                const Input& input = inputs_[next.input];
                for_each_sample(read_payload(File::try_open(input.path), next.chunk), next.chunk.rows, input.to,
                                [&](const Sample& sample) {
                                    if (sample[Field::time] >= from && sample[Field::time] <= to) {
                                        rows.push_back(sample);
                                    }
                                });
            } catch (const FormatError&) {
                unread[next.input] += next.chunk.rows;
                next.last_time = 0;
            }
        }
        write_in_time_order(rows);
        rows.clear();
        const auto unfinished =
            std::stable_partition(left.begin(), reached, [&](const Waiting& next) { return next.last_time <= end; });
        left = std::span(unfinished, left.end());
        begin = end + 1;
    }
    return unread;
}

} // namespace memsample
