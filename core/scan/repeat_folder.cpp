#include "scan/repeat_folder.hpp"

#include "support/units.hpp"

namespace memsample {
namespace {

constexpr FieldSet same_in_all_rows{Field::stream, Field::thread, Field::time,    Field::anchor, Field::weight,
                                    Field::age,    Field::call,   Field::latency, Field::outcome};

} // namespace

bool RepeatFolder::can_fold(const Tables& tables, const DecodedChunk& chunk) {
    const TraceHead& head = chunk.trace.head;
    return chunk.is_trace() && chunk.rows > 0 && head.localities.empty() && tables.windows[head.window].weight() == 1;
}

void RepeatFolder::start(const DecodedChunk& chunk, std::vector<const Needs*> needs) {
    trace_ = &chunk.trace;
    needs_ = std::move(needs);
    nearest_ = UINT32_MAX;
    for (const Needs* const own : needs_) {
        if (own->fields.has(Field::distance)) {
            nearest_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(own->nearest_distance, 1, nearest_));
        }
    }
    regions_.emplace(trace_->head);
    states_.clear();
    for (const TraceSite& site : trace_->head.sites) {
        states_.push_back({.site = site.id});
    }
    if (!folded_) {
        folded_ = std::make_unique<Folded>();
    }
    const std::size_t room = std::min(chunk.rows, RowCutter::most_rows);
    same_in_all_rows.for_each([&](Field field) { constants_[field].assign(room, constant_of(trace_->head, field)); });
    rows_.trace = &trace_->head;
}

const Rows& RepeatFolder::fold(std::size_t& row, std::size_t end_row) {
    rows_.first_row = row;
    rows_.size = 0;
    while (row < end_row && rows_.size < RowCutter::most_rows) {
        // A placement may give a line to another region, so no row stays open across one.
        const std::size_t end = std::min(regions_->place_up_to(row), end_row);
        row = trace_->distances.empty() ? fold_until_full<false>(row, end) : fold_until_full<true>(row, end);
        close_rows();
    }
    const auto filled = [this](ColumnView column) { return column.first(rows_.size); };
    std::fill_n(constants_[Field::time].begin(), rows_.size, trace_->head.time_at(rows_.first_row));
    same_in_all_rows.for_each([&](Field field) { rows_.columns[field] = filled(constants_[field]); });
    rows_.columns[Field::site] = filled(folded_->sites);
    rows_.columns[Field::region] = filled(folded_->regions);
    rows_.columns[Field::address] = filled(folded_->addresses);
    rows_.columns[Field::distance] = filled(folded_->distances);
    rows_.columns[Field::fate] = filled(folded_->fates);
    rows_.repeats = filled(folded_->repeats);
    return rows_;
}

template <bool HasDistances> std::size_t RepeatFolder::fold_until_full(std::size_t row, std::size_t end_row) {
    const std::uint32_t* const distances = trace_->distances.data();
    const std::uint32_t* const fates = trace_->fates.data();
    const std::uint32_t* const numbers = trace_->numbers.data();
    const std::uint64_t* const addresses = trace_->addresses.data();
    SiteState* const states = states_.data();
    Folded& folded = *folded_;
    const std::uint32_t nearest = nearest_;
    auto count = static_cast<std::uint32_t>(rows_.size);
    for (SiteState* next = &states[numbers[row]]; row < end_row; ++row) {
        // Each state is found a row ahead: see docs/architecture.md on loops that store through a lookup.
        SiteState& state = *std::exchange(next, &states[numbers[row + 1]]);
        const std::uint64_t address = addresses[row];
        const std::uint32_t distance = HasDistances ? distances[row] : 0;
        const std::uint32_t fate = HasDistances ? fates[row] : 0;
        if (address - state.start < state.size && (!HasDistances || (distance < nearest && fate == 0))) {
            ++state.repeats;
            continue;
        }
        if (count == no_row) [[unlikely]] {
            break;
        }
        if (!state.spot.contains(address)) [[unlikely]] {
            find_spot(state, address);
        }
        folded.repeats[state.row] = state.repeats;
        folded.sites[count] = state.site;
        folded.regions[count] = state.region;
        folded.objects[count] = state.object;
        folded.addresses[count] = address;
        folded.distances[count] = packed_distance(distance);
        folded.fates[count] = fate;
        state.start = std::max(address & ~std::uint64_t{state.bytes_in_line}, state.spot.begin);
        state.size =
            static_cast<std::uint32_t>(std::min(address | state.bytes_in_line, state.spot.end - 1) + 1 - state.start);
        state.repeats = 1;
        state.row = count++;
    }
    rows_.size = count;
    return row;
}

[[gnu::noinline]] void RepeatFolder::find_spot(SiteState& state, std::uint64_t address) {
    if (state.row == no_row) {
        open_states_.push_back(&state);
    }
    const Placement placed = regions_->lookup().placement_at(address, state.region_hint);
    ObjectMap::Spot spot = objects_.locate(placed.region, address, state.site);
    // A range can't hold the highest address, which only a damaged file has. Its row takes in no other.
    spot.addresses = address == UINT64_MAX ? Range{address, address}
                                           : Range{std::max(spot.addresses.begin, placed.start),
                                                   std::min(spot.addresses.end, placed.end)};
    const bool tells_bytes_apart = std::ranges::any_of(needs_, [&](const Needs* needs) {
        return needs->tells_bytes_apart && needs->tells_bytes_apart(placed.region, spot);
    });
    state.region = placed.region;
    state.object = spot.object;
    state.spot = spot.addresses;
    state.bytes_in_line = tells_bytes_apart ? 0 : line_bytes - 1;
}

void RepeatFolder::close_rows() {
    for (SiteState* const state : open_states_) {
        folded_->repeats[state->row] = state->repeats;
        state->size = 0;
        state->row = no_row;
        state->spot = {0, 0};
    }
    open_states_.clear();
}

} // namespace memsample
