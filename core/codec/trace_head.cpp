#include "codec/trace_head.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

constexpr unsigned lapse_bits = 2;

/// Entries are added as they are read, so a count claims no memory that the bytes don't justify.
template <class Item, class Read>
std::vector<Item> read_list(ByteReader& reader, std::size_t limit, const char* field, Read read) {
    const std::size_t count = read_count(reader, limit, field);
    std::vector<Item> items;
    while (items.size() < count) {
        items.push_back(read(items.empty() ? Item() : items.back()));
    }
    return items;
}

template <class Item, class Write> void write_list(Bytes& out, const std::vector<Item>& items, Write write) {
    append_varint(out, items.size());
    const Item none;
    for (const Item* previous = &none; const Item& item : items) {
        for (const std::uint64_t value : write(item, *std::exchange(previous, &item))) {
            append_varint(out, value);
        }
        if constexpr (requires { item.distances; }) {
            item.distances.write(out);
        }
    }
}

std::uint32_t later_row(std::uint32_t row, std::uint64_t step, std::size_t rows) {
    if (step > rows - row) {
        throw FormatError("a trace refers to a row that it doesn't have");
    }
    return row + static_cast<std::uint32_t>(step);
}

template <std::size_t Count> using Values = std::array<std::uint64_t, Count>;

} // namespace

std::size_t read_count(ByteReader& reader, std::size_t limit, const char* field) {
    const std::uint64_t count = reader.varint(field);
    if (count > limit) {
        throw FormatError("{} is more than a chunk may hold", field);
    }
    return count;
}

std::uint64_t TraceHead::time_at(std::uint64_t row) const {
    std::uint64_t time = 0;
    find_times(row, {&time, 1});
    return time;
}

void TraceHead::find_times(std::size_t first_row, std::span<std::uint64_t> times) const {
    constexpr double longest_time = 0x1p62;
    for (std::size_t index = 0; index < times.size();) {
        const auto next = std::ranges::upper_bound(marks, first_row + index, {}, &TimeMark::row);
        if (next == marks.end()) {
            std::ranges::fill(times.subspan(index), marks.empty() ? 0 : marks.back().time);
            return;
        }
        // The rows before the first mark have its time.
        const TimeMark last = next == marks.begin() ? TimeMark{0, next->time} : next[-1];
        const double step = ratio(next->time - last.time, next->row - last.row);
        const std::size_t end = std::min(times.size(), next->row - first_row);
        for (auto passed = static_cast<std::int64_t>(first_row + index - last.row); index < end; ++index, ++passed) {
            // A signed conversion is one instruction.
            times[index] =
                last.time + static_cast<std::int64_t>(std::min(step * static_cast<double>(passed), longest_time));
        }
    }
}

void TraceHead::write(Bytes& out) const {
    for (const Id id : {stream, thread, window}) {
        append_varint(out, id);
    }
    write_list(out, sites, [](const TraceSite& site, const TraceSite& last) {
        return Values<2>{zigzag(std::uint64_t{site.id} - last.id), zigzag(site.code_base - last.code_base)};
    });
    write_list(out, marks, [](const TimeMark& mark, const TimeMark& last) {
        return Values<2>{std::uint64_t{mark.row - last.row} << lapse_bits | static_cast<std::uint64_t>(mark.lapse),
                         mark.time - last.time};
    });
    write_list(out, placements, [](const Placement& place, const Placement& last) {
        return Values<4>{place.row - last.row, zigzag(place.start - last.start), place.end - place.start,
                         zigzag(std::uint64_t{place.region} - last.region)};
    });
    write_list(out, localities, [](const Locality& locality, const Locality& last) {
        return Values<5>{locality.number - last.number, locality.region, zigzag(locality.lowest - last.lowest),
                         locality.highest - locality.lowest, locality.alignment_bits};
    });
    true_distances.write(out);
    write_list(out, first_touches, [](const FirstTouches& touches, const FirstTouches& last) {
        return Values<1>{zigzag(std::uint64_t{touches.site} - last.site)};
    });
}

TraceHead TraceHead::read(ByteReader& reader, std::size_t rows) {
    const auto read_id = [&](const char* field) { return static_cast<Id>(reader.varint(field)); };
    const auto read_step = [&](const char* field) { return unzigzag(reader.varint(field)); };
    TraceHead head{read_id("stream"), read_id("thread"), read_id("window")};
    head.sites = read_list<TraceSite>(reader, max_trace_sites, "the count of sites", [&](const TraceSite& last) {
        return TraceSite{static_cast<Id>(last.id + read_step("site")), last.code_base + read_step("code base")};
    });
    head.marks = read_list<TimeMark>(reader, 2 * rows + 2, "the count of marks", [&](const TimeMark& last) {
        const std::uint64_t step = reader.varint("mark row");
        return TimeMark{later_row(last.row, step >> lapse_bits, rows),
                        last.time + std::min(reader.varint("mark time"), UINT64_MAX - last.time),
                        static_cast<Lapse>(step % (1U << lapse_bits))};
    });
    head.placements =
        read_list<Placement>(reader, max_placements, "the count of placements", [&](const Placement& last) {
            Placement place{later_row(last.row, reader.varint("placement row"), rows), last.start + read_step("start")};
            place.end = place.start + std::min(reader.varint("size"), UINT64_MAX - place.start);
            place.region = static_cast<Id>(last.region + read_step("region"));
            return place;
        });
    std::uint64_t room = rows;
    head.localities = read_list<Locality>(reader, rows / 16, "the count of localities", [&](const Locality& last) {
        Locality locality{later_row(last.number, reader.varint("locality site"), head.sites.size()), read_id("region"),
                          last.lowest + read_step("lowest")};
        locality.highest = locality.lowest + std::min(reader.varint("extent"), UINT64_MAX - locality.lowest);
        locality.alignment_bits = static_cast<std::uint8_t>(reader.varint("alignment") % 64);
        locality.distances = DistanceHistogram::read(reader, room);
        if (locality.number == head.sites.size()) {
            throw FormatError("a locality has no site");
        }
        return locality;
    });
    head.true_distances = DistanceHistogram::read(reader, room = rows);
    room = rows;
    head.first_touches =
        read_list<FirstTouches>(reader, head.sites.size(), "the count of first touches", [&](const FirstTouches& last) {
            return FirstTouches{static_cast<Id>(last.site + read_step("site")), DistanceHistogram::read(reader, room)};
        });
    return head;
}

} // namespace memsample
