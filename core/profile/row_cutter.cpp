#include "profile/row_cutter.hpp"

#include "support/hash.hpp"

#include <cmath>

namespace memsample {

std::uint64_t constant_of(const TraceHead& head, Field field) {
    switch (field) {
    case Field::stream:
        return head.stream;
    case Field::thread:
        return head.thread;
    case Field::weight:
        return 1;
    default:
        return 0;
    }
}

ColumnView Rows::no_repeats(std::size_t size) {
    static const Column ones(RowCutter::most_rows, 1);
    return ColumnView(ones).first(size);
}

RowCutter::RowCutter(const Tables& tables, const DecodedChunk& chunk, FieldSet fields)
    : tables_(tables), chunk_(chunk), fields_(fields) {
    if (chunk.is_trace() && chunk.rows > 0) {
        prepare_trace();
    }
    fields.for_each([&](Field field) {
        if (chunk.constant_fields.has(field)) {
            buffers_[field].assign(std::min(chunk.rows, most_rows), chunk.sample_field(field, 0));
        }
    });
}

void RowCutter::prepare_trace() {
    const TraceHead& head = chunk_.trace.head;
    rows_.trace = &head;
    const std::size_t room = std::min(chunk_.rows, most_rows);
    fields_.for_each([&](Field field) { buffers_[field].assign(room, constant_of(head, field)); });
    if (fields_.has(Field::region)) {
        regions_.emplace(head);
    }
    for (const Locality& locality : head.localities) {
        site_is_made_up_.resize(head.sites.size());
        site_is_made_up_[locality.number] = 1;
    }
}

const Rows& RowCutter::next(std::size_t end_row) {
    rows_.first_row = next_row();
    rows_.size = std::min(std::min(end_row, chunk_.rows) - rows_.first_row, most_rows);
    rows_.repeats = Rows::no_repeats(rows_.size);
    if (!site_is_made_up_.empty()) {
        made_up_.resize(rows_.size);
        std::ranges::transform(std::span(chunk_.trace.numbers).subspan(rows_.first_row, rows_.size), made_up_.begin(),
                               [this](std::uint32_t number) { return site_is_made_up_[number]; });
        rows_.made_up = made_up_;
    }
    fields_.for_each(
        [this](Field field) { rows_.columns[field] = chunk_.is_trace() ? trace_column(field) : sample_column(field); });
    return rows_;
}

ColumnView RowCutter::sample_column(Field field) const {
    if (chunk_.constant_fields.has(field)) {
        return ColumnView(buffers_[field]).first(rows_.size);
    }
    return ColumnView(chunk_.samples[field]).subspan(rows_.first_row, rows_.size);
}

ColumnView RowCutter::trace_column(Field field) {
    const DecodedChunk::Trace& trace = chunk_.trace;
    const auto numbers = std::span(trace.numbers).subspan(rows_.first_row, rows_.size);
    const TraceSite* const sites = trace.head.sites.data();
    const std::span<std::uint64_t> column = std::span(buffers_[field]).first(rows_.size);
    switch (field) {
    case Field::address:
        return ColumnView(trace.addresses).subspan(rows_.first_row, rows_.size);
    case Field::site:
        std::ranges::transform(numbers, column.begin(), [sites](std::uint32_t number) { return sites[number].id; });
        break;
    case Field::code_base:
        std::ranges::transform(numbers, column.begin(),
                               [sites](std::uint32_t number) { return sites[number].code_base; });
        break;
    case Field::time:
        trace.head.find_times(rows_.first_row, column);
        break;
    case Field::region:
        find_regions(column);
        break;
    case Field::distance:
        find_distances(column);
        break;
    case Field::fate:
        if (!trace.fates.empty()) {
            std::ranges::copy(std::span(trace.fates).subspan(rows_.first_row, rows_.size), column.begin());
        }
        break;
    case Field::weight:
        weigh_by_window(column);
        break;
    default:
        break;
    }
    return column;
}

void RowCutter::find_regions(std::span<std::uint64_t> regions) {
    const DecodedChunk::Trace& trace = chunk_.trace;
    regions_->find(trace.numbers, trace.addresses, rows_.first_row, regions);
    if (trace.made_up_regions.empty()) {
        return;
    }
    for (std::size_t row = 0; row < rows_.made_up.size(); ++row) {
        regions[row] = rows_.made_up[row] != 0 ? trace.made_up_regions[rows_.first_row + row] : regions[row];
    }
}

void RowCutter::find_distances(std::span<std::uint64_t> distances) const {
    if (chunk_.trace.distances.empty()) {
        return;
    }
    std::ranges::transform(std::span(chunk_.trace.distances).subspan(rows_.first_row, rows_.size), distances.begin(),
                           [](std::uint32_t lines) { return packed_distance(lines); });
}

/// Weights are whole numbers, so the fraction is spread over the rows, by a hash of where each is stored.
void RowCutter::weigh_by_window(std::span<std::uint64_t> weights) const {
    constexpr double half_of_all_hashes = 0x1p63;
    const DetailWindow& window = tables_.windows[chunk_.trace.head.window];
    if (window.weight() == 1) {
        return;
    }
    const double whole = std::floor(std::min(window.weight(), half_of_all_hashes));
    const auto rounded_up = static_cast<std::uint64_t>(std::min(window.weight() - whole, 1.0) * half_of_all_hashes);
    std::uint64_t key = chunk_.stored.offset * max_trace_rows + rows_.first_row;
    for (std::uint64_t& weight : weights) {
        weight = static_cast<std::uint64_t>(whole) + (scramble(++key) / 2 < rounded_up ? 1 : 0);
    }
}

} // namespace memsample
