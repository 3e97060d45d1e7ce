#include "analysis/layout/dot_collector.hpp"

#include "support/hash.hpp"

namespace memsample {

DotCollector::DotCollector(const Profile& profile, const Heatmap& map, const std::vector<char>& are_sparse,
                           std::size_t columns_for_bursts)
    : profile_(profile), map_(map), has_dense_bands_(std::ranges::count(are_sparse, 0) > 0),
      columns_for_bursts_(columns_for_bursts), sparse_objects_(profile.objects().size(), 1) {
    const std::vector<Band>& bands = map.axis.bands();
    for (const Band& band : bands) {
        sparse_objects_[band.object] = band.object == 0 ? 1 : 0;
    }
    for (std::size_t index = 0; index < bands.size(); ++index) {
        if (are_sparse[index] != 0) {
            sparse_objects_[bands[index].object] = 1;
            dots_[index];
        }
    }
}

Needs DotCollector::needs() const {
    return {.fields = columns_for_bursts_ != 0 ? FieldSet{Field::time, Field::burst} : FieldSet{Field::time},
            .objects = true};
}

bool DotCollector::takes_folded(TimeSpan times) const {
    return has_dense_bands_ && map_.is_one_column(profile_.elapsed(times.first), profile_.elapsed(times.last));
}

/// All the samples of a burst would make a solid bar, whatever its pattern.
bool DotCollector::keeps(const Burst& burst, std::uint64_t address) const {
    constexpr double dots_at_least = 2;
    // Seen from afar it should be no denser than the samples around it, and up close it should show all.
    constexpr double dots_a_column = 0.5;
    constexpr double close_columns = 100;
    const Range span = map_.time.span();
    const double columns =
        ratio(burst.end - burst.start, span.end - span.begin) * static_cast<double>(columns_for_bursts_);
    const double draw = static_cast<double>((address + burst.id) * golden_ratio >> 32) / 0x1p32;
    return draw * static_cast<double>(burst.samples) <
           dots_at_least + dots_a_column * columns * (1 + columns / close_columns);
}

void DotCollector::add(const Batch& batch) {
    const Tables& tables = profile_.tables();
    for (std::size_t row = 0; row < batch.size; ++row) {
        const std::uint64_t address = batch[Field::address][row];
        if (sparse_objects_[batch.objects[row]] == 0 || address == 0 ||
            (columns_for_bursts_ != 0 && !keeps(tables.bursts[batch[Field::burst][row]], address))) {
            continue;
        }
        const std::size_t map_row =
            map_.axis.row_of(tables.regions[batch[Field::region][row]].process, batch.objects[row], address);
        if (map_row == AddressAxis::no_row) {
            continue;
        }
        const auto band = dots_.find(static_cast<std::size_t>(&map_.axis.band_at(map_row) - map_.axis.bands().data()));
        if (band != dots_.end()) {
            band->second.push_back({map_.time.place_of(profile_.elapsed(batch[Field::time][row]), section_), address,
                                    static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch.objects[row])});
        }
    }
}

void DotCollector::add_to(std::map<std::size_t, std::vector<HeatDot>>& dots) const {
    for (const auto& [band, own] : dots_) {
        dots[band].insert(dots[band].end(), own.begin(), own.end());
    }
}

} // namespace memsample
