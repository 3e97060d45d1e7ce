#include "analysis/cell_counter.hpp"

namespace memsample {

CellCounter::CellCounter(const Profile& profile, Keys keys, Parts parts)
    : profile_(profile), keys_(keys), parts_(parts) {}

Needs CellCounter::needs() const {
    Needs needs{{Field::weight}, true};
    needs.fields |= keys_.thread ? FieldSet{Field::thread} : FieldSet{};
    needs.fields |= keys_.caller ? FieldSet{Field::call} : FieldSet{};
    needs.fields |= parts_.measurements ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
    if (parts_.misses != nullptr) {
        parts_.misses->add_needs(needs);
    }
    return needs;
}

void CellCounter::add(const Batch& batch) {
    find_cells(batch);
    const ColumnView weights = batch[Field::weight];
    for (std::size_t row = 0; row < weights.size(); ++row) {
        cells_.at(cell_of_row_[row])
            .rows.add(batch[Field::address][row], batch[Field::anchor][row], weights[row], batch.repeats[row]);
    }
    const Tables& tables = profile_.tables();
    if (!tables.neighbours.empty()) {
        for (std::size_t row = 0; row < weights.size(); ++row) {
            const bool is_untracked = tables.regions[batch[Field::region][row]].kind == RegionKind::neighbourhood;
            cells_.at(cell_of_row_[row]).in_neighbourhood += is_untracked ? batch.repeats[row] : 0;
        }
    }
    if (parts_.measurements) {
        for (std::size_t row = 0; row < weights.size(); ++row) {
            measurements_[cell_of_row_[row]].add_measurement(batch.measurement(tables, row));
        }
    }
    if (parts_.misses != nullptr) {
        add_misses(batch);
    }
}

void CellCounter::find_cells(const Batch& batch) {
    cell_of_row_.resize(batch.size);
    const Keys keys = keys_;
    for (std::size_t row = 0; row < batch.size; ++row) {
        const auto id = [&](Field field) { return static_cast<Id>(batch[field][row]); };
        cell_of_row_[row] = cells_.index_of({id(Field::site), keys.caller ? id(Field::call) : 0,
                                             keys.thread ? id(Field::thread) : 0, static_cast<Id>(batch.objects[row])});
    }
    make_room();
}

void CellCounter::add_misses(const Batch& batch) {
    const MissModel& model = *parts_.misses;
    for (std::size_t row = 0; row < batch.size; ++row) {
        if (model.may_miss(batch, row)) {
            model.add_misses(misses_[cell_of_row_[row]], batch, row);
        }
    }
}

void CellCounter::make_room() {
    measurements_.resize(parts_.measurements ? cells_.size() : 0);
    misses_.resize(parts_.misses != nullptr ? cells_.size() : 0);
}

void CellCounter::merge(const CellCounter& other) {
    for (std::size_t theirs = 0; theirs < other.cells_.size(); ++theirs) {
        const std::size_t own = cells_.index_of(other.cells_.key_at(theirs));
        make_room();
        cells_.at(own).rows += other.cells_.at(theirs).rows;
        cells_.at(own).in_neighbourhood += other.cells_.at(theirs).in_neighbourhood;
        if (parts_.measurements) {
            measurements_[own] += other.measurements_[theirs];
        }
        if (parts_.misses != nullptr) {
            misses_[own] += other.misses_[theirs];
        }
    }
}

void CellCounter::add_to(Groups& groups) const {
    for (std::size_t index = 0; index < cells_.size(); ++index) {
        const auto [site, call, thread, object] = cells_.key_at(index);
        const Sums& sums = cells_.at(index);
        Group& group = groups[cells_.key_at(index)];
        std::tie(group.site, group.call, group.thread, group.object) = std::tuple(site, call, thread, object);
        if (parts_.tally) {
            group.tally += sums.rows.tally(profile_.tables().sites[site]);
            // Where no guess could be made, the object is the process's own heap.
            group.tally.estimated += profile_.objects()[object].process == 0 ? sums.in_neighbourhood : 0;
        }
        if (parts_.measurements) {
            group.tally += measurements_[index];
        }
        if (parts_.time) {
            group.time += sums.rows.weights;
        }
        if (parts_.misses != nullptr) {
            group.misses += misses_[index];
            group.misses += {sums.rows.samples, sums.rows.weights.sum, sums.rows.weights.squares};
        }
    }
}

} // namespace memsample
