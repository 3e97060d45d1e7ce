#include "trace/trace_decoder.hpp"

#include "store/format.hpp"
#include "store/packing.hpp"

namespace memsample {

ByteSpan unpack_trace(ByteSpan payload, std::size_t rows) {
    constexpr std::size_t most_bytes_a_row = 64;
    return decompress(payload, mib + most_bytes_a_row * rows);
}

TraceDecoder::TraceDecoder(ByteSpan payload, std::size_t rows) : rows_(rows) {
    append_bytes(bytes_, unpack_trace(payload, rows));
    ByteReader reader(bytes_);
    head_ = TraceHead::read(reader, rows);
    std::array<std::uint64_t, 4> sizes{};
    std::ranges::generate(sizes, [&] { return reader.varint("the size of a trace's paths"); });
    std::array<ByteSpan, 4> parts;
    std::ranges::transform(sizes, parts.begin(), [&](std::uint64_t size) { return reader.take(size, "paths"); });
    paths_ = PathDecoder(parts, head_.sites.size(), rows);
    addresses_ = AddressDecoder(reader, head_.sites.size());
    region_hints_.resize(head_.sites.size());
}

void TraceDecoder::decode_rows(Column& addresses) {
    // Small enough for a batch's columns to stay in the second-level cache.
    constexpr std::size_t batch_rows = 8 * max_path_length;
    const std::size_t room = std::min(batch_rows, rows_ - first_row_);
    numbers_.resize(room);
    addresses.resize(room);
    std::size_t row = 0;
    while (row < room) {
        loop_ = loop_.passes > 0 ? loop_ : paths_.next();
        const std::size_t length = loop_.path.size();
        const std::size_t passes = loop_.passes * length <= room - row ? loop_.passes : (room - row) / length;
        if (passes == 0) {
            break;
        }
        addresses_.decode(loop_.path, passes, &addresses[row]);
        for (std::size_t pass = 0; pass < passes; ++pass) {
            for (const std::uint32_t number : loop_.path) {
                numbers_[row++] = number;
            }
        }
        loop_.passes -= passes;
    }
    numbers_.resize(row);
    addresses.resize(row);
}

void TraceDecoder::find_times(Column& times) {
    const std::vector<TimeMark>& marks = head_.marks;
    for (std::size_t row = 0; row < times.size();) {
        const auto next = std::ranges::upper_bound(marks, first_row_ + row, {}, &TimeMark::row);
        const std::size_t end = next == marks.end() ? times.size() : std::min(times.size(), next->row - first_row_);
        if (next == marks.begin() || next == marks.end()) {
            std::fill_n(&times[row], end - row, head_.time_at(first_row_ + row));
            row = end;
            continue;
        }
        const TimeMark last = next[-1];
        const double step = ratio(next->time - last.time, next->row - last.row);
        for (auto passed = static_cast<double>(first_row_ + row - last.row); row < end; ++row, ++passed) {
            times[row] =
                last.time + static_cast<std::uint64_t>(static_cast<std::int64_t>(std::min(step * passed, 0x1p62)));
        }
    }
}

void TraceDecoder::find_regions(const Column& addresses, Column& regions) {
    const std::vector<Placement>& placements = head_.placements;
    for (std::size_t row = 0; row < regions.size();) {
        for (; next_placement_ < placements.size() && placements[next_placement_].row <= first_row_ + row;
             ++next_placement_) {
            regions_.place(placements[next_placement_]);
        }
        const std::size_t end = next_placement_ < placements.size()
                                    ? std::min(regions.size(), placements[next_placement_].row - first_row_)
                                    : regions.size();
        for (; row < end; ++row) {
            regions[row] = regions_.find(addresses[row], region_hints_[numbers_[row]]);
        }
    }
}

std::size_t TraceDecoder::next(FieldSet fields, SampleColumns& columns) {
    first_row_ += numbers_.size();
    decode_rows(columns[Field::address]);
    const std::size_t rows = numbers_.size();
    for (std::size_t index = 0; index < field_count; ++index) {
        const auto field = static_cast<Field>(index);
        if (!fields.has(field) || field == Field::address) {
            continue;
        }
        Column& column = columns[field];
        column.resize(rows);
        switch (field) {
        case Field::time:
            find_times(column);
            break;
        case Field::region:
            find_regions(columns[Field::address], column);
            break;
        case Field::site:
            std::ranges::transform(numbers_, column.begin(),
                                   [this](std::uint32_t number) { return head_.sites[number].id; });
            break;
        case Field::code_base:
            std::ranges::transform(numbers_, column.begin(),
                                   [this](std::uint32_t number) { return head_.sites[number].code_base; });
            break;
        default:
            std::ranges::fill(column, field == Field::stream   ? head_.stream
                                      : field == Field::thread ? head_.thread
                                      : field == Field::weight ? 1
                                                               : 0);
        }
    }
    return rows;
}

} // namespace memsample
