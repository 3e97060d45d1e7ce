#include "scan/repeat_folder.hpp"

#include "support/units.hpp"

namespace memsample {

bool RepeatFolder::can_fold(const Tables& tables, const DecodedChunk& chunk) {
    const TraceHead& head = chunk.trace.head;
    return chunk.is_trace() && chunk.rows > 0 && head.localities.empty() && tables.windows[head.window].weight() == 1;
}

void RepeatFolder::start(const DecodedChunk& chunk, std::uint64_t nearest) {
    trace_ = &chunk.trace;
    nearest_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(nearest, 1, UINT32_MAX));
    regions_.emplace(trace_->head);
    states_.clear();
    for (const TraceSite& site : trace_->head.sites) {
        states_.push_back({.site = site.id});
    }
    const std::size_t room = std::min(chunk.rows, RowCutter::most_rows);
    folded_fields.for_each([&](Field field) { columns_[field].assign(room, constant_of(trace_->head, field)); });
    object_column_.resize(room);
    repeat_column_.resize(room);
    rows_.trace = &trace_->head;
}

const Rows& RepeatFolder::fold(std::size_t& row, std::size_t end_row) {
    rows_.first_row = row;
    rows_.size = 0;
    while (row < end_row && rows_.size < RowCutter::most_rows) {
        // A placement may give a line to another region, so no row stays open across one.
        row = fold_until_full(row, std::min(regions_->place_up_to(row), end_row));
        close_rows();
    }
    std::fill_n(columns_[Field::time].begin(), rows_.size, trace_->head.time_at(rows_.first_row));
    folded_fields.for_each(
        [this](Field field) { rows_.columns[field] = ColumnView(columns_[field]).first(rows_.size); });
    rows_.repeats = ColumnView(repeat_column_).first(rows_.size);
    return rows_;
}

[[gnu::always_inline]] inline void RepeatFolder::write_row(const SiteState& state) {
    const std::size_t row = rows_.size++;
    columns_[Field::site][row] = state.site;
    columns_[Field::region][row] = state.region;
    columns_[Field::address][row] = state.address;
    columns_[Field::distance][row] = packed_distance(state.distance);
    object_column_[row] = state.object;
    repeat_column_[row] = state.repeats;
}

[[gnu::always_inline]] inline void RepeatFolder::open_row(SiteState& state, std::uint64_t address,
                                                          std::uint32_t distance) {
    if (state.size != 0) {
        write_row(state);
    } else {
        open_states_.push_back(&state);
    }
    const Placement placed = regions_->lookup().placement_at(address, state.region_hint);
    if (placed.region != state.region || !state.object_addresses.contains(address)) {
        const ObjectMap::Spot spot = objects_.locate(placed.region, address, state.site);
        state.region = placed.region;
        state.object = spot.object;
        state.object_addresses = spot.addresses;
    }
    const std::uint64_t line = address / line_bytes * line_bytes;
    state.start = std::max({line, placed.start, state.object_addresses.begin});
    const std::uint64_t last = std::min({line + (line_bytes - 1), placed.end - 1, state.object_addresses.end - 1});
    state.size = static_cast<std::uint32_t>(std::max(last, address) - state.start + 1);
    state.repeats = 1;
    state.address = address;
    state.distance = distance;
}

std::size_t RepeatFolder::fold_until_full(std::size_t row, std::size_t end_row) {
    static constexpr std::uint32_t no_distance = 0;
    const bool has_distances = !trace_->distances.empty();
    const std::uint32_t* const distances = has_distances ? trace_->distances.data() : &no_distance;
    const std::size_t distance_mask = has_distances ? SIZE_MAX : 0;
    const std::uint32_t* const numbers = trace_->numbers.data();
    const std::uint64_t* const addresses = trace_->addresses.data();
    SiteState* const states = states_.data();
    const std::uint32_t nearest = nearest_;
    std::size_t room = RowCutter::most_rows - rows_.size;
    for (SiteState* next = &states[numbers[row]]; row < end_row; ++row) {
        // Each state is found a row ahead: see docs/architecture.md on loops that store through a lookup.
        SiteState& state = *std::exchange(next, &states[numbers[std::min(row + 1, end_row - 1)]]);
        const std::uint32_t distance = distances[row & distance_mask];
        if (addresses[row] - state.start < state.size && distance < nearest) {
            ++state.repeats;
        } else if (room-- > 0) {
            open_row(state, addresses[row], distance);
        } else {
            break;
        }
    }
    return row;
}

void RepeatFolder::close_rows() {
    for (SiteState* const state : open_states_) {
        write_row(*state);
        state->size = 0;
    }
    open_states_.clear();
}

} // namespace memsample
