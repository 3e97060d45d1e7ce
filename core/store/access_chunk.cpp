#include "store/access_chunk.hpp"

#include "store/packing.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::size_t longest_varint = 10;

struct DecodedSite {
    std::uint64_t site = 0;
    std::uint64_t code_base = 0;
    std::uint64_t address = 0;
    std::size_t window = 0; ///< of its last access
};

struct DecodedWindow {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::uint64_t region = 0;
};

/// Each entry takes a byte or more, so no count can claim more memory than the chunk justifies.
std::size_t read_count(ByteReader& reader, const char* field) {
    const std::uint64_t count = reader.varint(field);
    if (count > reader.rest().size()) {
        throw FormatError("{} is more than the chunk can hold", field);
    }
    return count;
}

[[noreturn]] void throw_cut_short() {
    throw FormatError("a trace's accesses end early");
}

/// ByteReader::varint, for the one place where it would take most of the time.
inline std::uint64_t next_difference(const std::uint8_t*& at, const std::uint8_t* end) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; at != end && shift < 64; shift += 7) {
        value |= std::uint64_t{*at & 0x7fU} << shift;
        if (*at++ < 0x80) {
            return unzigzag(value);
        }
    }
    throw_cut_short();
}

void decode_times(ByteReader& reader, std::size_t rows, Column* times) {
    std::size_t row = 0;
    std::uint64_t time = 0;
    for (std::size_t marks = read_count(reader, "mark count"); marks > 0; --marks) {
        const std::size_t count = std::min<std::uint64_t>(reader.varint("mark row"), rows - row);
        const std::uint64_t elapsed = reader.varint("mark time");
        const double step = ratio(elapsed, count);
        for (std::size_t index = 0; times != nullptr && index < count; ++index) {
            (*times)[row + index] =
                time + static_cast<std::uint64_t>(std::min(step * static_cast<double>(index), 0x1p63));
        }
        row += count;
        time += elapsed;
    }
    if (times != nullptr) {
        std::fill(times->begin() + static_cast<std::ptrdiff_t>(row), times->end(), time);
    }
}

std::uint64_t region_of(const std::vector<DecodedWindow>& windows, DecodedSite& site) {
    if (site.address - windows[site.window].start >= windows[site.window].size) {
        site.window = static_cast<std::size_t>(
            std::ranges::upper_bound(windows, site.address, {}, &DecodedWindow::start) - windows.begin() - 1);
    }
    return site.address - windows[site.window].start < windows[site.window].size ? windows[site.window].region : 0;
}

} // namespace

std::uint32_t AccessChunkBuilder::number_of(Id site, std::uint64_t code_base) {
    for (auto [known, end] = numbers_.equal_range(site); known != end; ++known) {
        if (sites_[known->second].code_base == code_base) {
            return known->second;
        }
    }
    sites_.push_back({site, code_base});
    return numbers_.emplace(site, sites_.size() - 1)->second;
}

bool AccessChunkBuilder::add_window(std::uint64_t start, std::uint64_t end, Id region) {
    auto first = windows_.lower_bound(start);
    first = first != windows_.begin() && std::prev(first)->second.end > start ? std::prev(first) : first;
    const auto last = windows_.lower_bound(end);
    if (std::any_of(first, last, [&](const auto& window) { return window.second.region != region; })) {
        return false;
    }
    if (first != last) {
        start = std::min(start, first->first);
        end = std::max(end, std::prev(last)->second.end);
    }
    if (first == last || first->first != start || first->second.end != end) {
        windows_.emplace_hint(windows_.erase(first, last), start, Window{end, region});
    }
    return true;
}

void AccessChunkBuilder::mark_time(std::uint64_t time) {
    const std::pair mark(rows_, marks_.empty() ? time : std::max(time, marks_.back().second));
    if (marks_.empty() || marks_.back() != mark) {
        marks_.push_back(mark);
    }
}

void AccessChunkBuilder::reserve(std::size_t rows) {
    for (const auto& [bytes, end] : {std::pair(&order_, &order_end_), std::pair(&steps_, &steps_end_)}) {
        const auto used = static_cast<std::size_t>(*end - bytes->data());
        bytes->resize(std::max(bytes->size(), used + longest_varint * rows));
        *end = bytes->data() + used;
    }
}

Bytes AccessChunkBuilder::take(ChunkEntry& entry) {
    entry = {.kind = ChunkKind::accesses,
             .rows = static_cast<std::uint32_t>(rows_),
             .streams = stream_bit(stream_),
             .first_time = marks_.front().second,
             .last_time = marks_.back().second};
    Bytes head;
    append_varint(head, stream_);
    append_varint(head, thread_);
    append_varint(head, marks_.size());
    for (std::pair<std::size_t, std::uint64_t> previous; const auto& mark : marks_) {
        append_varint(head, mark.first - previous.first);
        append_varint(head, mark.second - previous.second);
        previous = mark;
    }
    append_varint(head, windows_.size());
    for (std::uint64_t previous_end = 0; const auto& [start, window] : windows_) {
        append_varint(head, start - std::exchange(previous_end, window.end));
        append_varint(head, window.end - start);
        append_varint(head, window.region);
    }
    append_varint(head, sites_.size());
    for (ChunkSite previous{}; const ChunkSite& site : sites_) {
        append_varint(head, zigzag(std::uint64_t{site.site} - previous.site));
        append_varint(head, zigzag(site.code_base - previous.code_base));
        previous = site;
    }
    const ByteSpan order(order_.data(), order_end_);
    append_varint(head, order.size());
    Bytes payload;
    compress_parts(std::array<ByteSpan, 3>{head, order, {steps_.data(), steps_end_}}, Effort::quick, payload);

    rows_ = 0;
    last_number_ = 0;
    sites_.clear();
    numbers_.clear();
    windows_.clear();
    marks_.clear();
    order_end_ = order_.data();
    steps_end_ = steps_.data();
    return payload;
}

void decode_accesses(ByteSpan payload, std::size_t rows, FieldSet fields, SampleColumns& columns) {
    constexpr std::size_t most_bytes_a_row = 96;
    ByteReader reader(decompress(payload, 4 * kib + most_bytes_a_row * rows));
    const std::uint64_t stream = reader.varint("stream");
    const std::uint64_t thread = reader.varint("thread");
    for (std::size_t index = 0; index < field_count; ++index) {
        const auto field = static_cast<Field>(index);
        if (field == Field::site || field == Field::address) {
            columns[field].resize(rows);
        } else if (fields.has(field)) {
            columns[field].assign(rows, field == Field::stream   ? stream
                                        : field == Field::thread ? thread
                                        : field == Field::weight ? 1
                                                                 : 0);
        }
    }
    decode_times(reader, rows, fields.has(Field::time) ? &columns[Field::time] : nullptr);

    std::vector<DecodedWindow> windows(1);
    for (std::size_t count = read_count(reader, "window count"); count > 0; --count) {
        const std::uint64_t start = windows.back().start + windows.back().size + reader.varint("window start");
        const std::uint64_t size = reader.varint("window size");
        windows.push_back({start, size, reader.varint("window region")});
    }
    if (!std::ranges::is_sorted(windows, {}, &DecodedWindow::start)) {
        throw FormatError("a trace's windows are out of order");
    }
    std::vector<DecodedSite> sites(read_count(reader, "site count"));
    for (DecodedSite previous; DecodedSite & site : sites) {
        site.site = previous.site + unzigzag(reader.varint("site"));
        site.code_base = previous.code_base + unzigzag(reader.varint("code base"));
        previous = site;
    }

    const ByteSpan order = reader.take(reader.varint("order size"), "order");
    const ByteSpan steps = reader.rest();
    const std::uint8_t* next_order = order.data();
    const std::uint8_t* next_step = steps.data();
    std::uint64_t number = 0;
    for (std::size_t row = 0; row < rows; ++row) {
        number += 1 + next_difference(next_order, order.data() + order.size());
        if (number >= sites.size()) {
            throw FormatError("an access has no site");
        }
        DecodedSite& site = sites[number];
        columns[Field::site][row] = site.site;
        columns[Field::address][row] = site.address += next_difference(next_step, steps.data() + steps.size());
        if (fields.has(Field::region)) {
            columns[Field::region][row] = region_of(windows, site);
        }
        if (fields.has(Field::code_base)) {
            columns[Field::code_base][row] = site.code_base;
        }
    }
}

} // namespace memsample
