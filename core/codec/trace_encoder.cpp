#include "codec/trace_encoder.hpp"

#include "codec/address_encoder.hpp"
#include "codec/path_grammar.hpp"
#include "store/packing.hpp"

#include <algorithm>

namespace memsample {

std::uint32_t TraceEncoder::number_of(Id site, std::uint64_t code_base) {
    for (auto [known, end] = numbers_of_sites_.equal_range(site); known != end; ++known) {
        if (head_.sites[known->second].code_base == code_base) {
            return known->second;
        }
    }
    head_.sites.push_back({site, code_base});
    return numbers_of_sites_.emplace(site, head_.sites.size() - 1)->second;
}

void TraceEncoder::place(std::uint64_t start, std::uint64_t end, Id region) {
    if (const Placement placement{next_row(), start, end, region}; regions_.place(placement)) {
        head_.placements.push_back(placement);
    }
}

void TraceEncoder::mark_time(std::uint64_t time, Lapse lapse) {
    std::vector<TimeMark>& marks = head_.marks;
    time = marks.empty() ? time : std::max(time, marks.back().time);
    // A row has two marks at most: where the last stretch ended, and where the next begins.
    if (marks.size() >= 2 && marks[marks.size() - 2].row == next_row()) {
        marks.back() = {next_row(), time, std::max(lapse, marks.back().lapse)};
    } else {
        marks.push_back({next_row(), time, lapse});
    }
}

void TraceEncoder::move_mark(std::uint64_t time) {
    TimeMark& last = head_.marks.back();
    last = {next_row(), std::max(time, last.time)};
}

void TraceEncoder::reserve(std::size_t rows) {
    const auto enlarge = [&]<class Value>(std::unique_ptr<Value[]>& values) {
        auto larger = std::make_unique_for_overwrite<Value[]>(rows);
        std::copy_n(values.get(), rows_, larger.get());
        values = std::move(larger);
    };
    if (rows > capacity_) {
        enlarge(numbers_);
        enlarge(addresses_);
        capacity_ = rows;
    }
}

Chunk TraceEncoder::finish() {
    Chunk chunk{{.kind = ChunkKind::accesses,
                 .rows = next_row(),
                 .streams = stream_bit(head_.stream),
                 .first_time = head_.marks.front().time,
                 .last_time = head_.marks.back().time}};
    const std::span<const std::uint32_t> numbers(numbers_.get(), rows_);
    const std::array<Bytes, 4> paths = encode_paths(numbers);
    const std::vector<Bytes> addresses = encode_addresses(numbers, {addresses_.get(), rows_}, head_.sites.size());
    Bytes head;
    head_.write(head);
    std::vector<ByteSpan> parts(1);
    for (const Bytes& part : paths) {
        append_varint(head, part.size());
        parts.emplace_back(part);
    }
    parts.front() = head;
    parts.insert(parts.end(), addresses.begin(), addresses.end());
    compress_parts(parts, Effort::quick, chunk.payload);
    return chunk;
}

} // namespace memsample
