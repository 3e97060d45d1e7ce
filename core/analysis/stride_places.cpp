#include "analysis/stride_places.hpp"

#include "analysis/reuse/strides.hpp"

namespace memsample {

StridePlaces::StridePlaces(const Tables& tables) {
    std::vector<std::uint64_t> strides;
    for (std::size_t site = 0; site < tables.sites.size(); ++site) {
        // The code's own stride is surer than a measured one.
        std::int64_t step = tables.usages[site].stride;
        step = step != 0 ? step : stride_of(tables.patterns[site]).value_or(tables.loop_shapes[site].advance);
        const std::uint64_t length = length_of(step);
        if (length >= shortest_row_bytes) {
            strides.resize(tables.sites.size());
            strides[site] = length;
        }
    }
    strides_ = std::make_shared<const std::vector<std::uint64_t>>(std::move(strides));
}

void StridePlaces::Places::add(std::uint64_t offset) {
    if (!is_full() && std::ranges::find(offsets, offset) == offsets.end()) {
        offsets.push_back(offset);
    }
}

void StridePlaces::add(const Batch& batch) {
    const std::span<const std::uint64_t> strides = *strides_;
    const ColumnView sites = batch[Field::site];
    for (std::size_t row = 0; row < sites.size(); ++row) {
        if (strides[sites[row]] == 0 || batch[Field::address][row] == 0) {
            continue;
        }
        Places& places = places_[{static_cast<Id>(sites[row]), static_cast<Id>(batch[Field::region][row]),
                                  static_cast<Id>(batch.objects[row])}];
        if (!places.is_full()) {
            places.add(batch[Field::address][row] % strides[sites[row]]);
        }
    }
}

void StridePlaces::merge(const StridePlaces& other) {
    other.places_.for_each([this](const auto& key, const Places& more) {
        for (const std::uint64_t offset : more.offsets) {
            places_[key].add(offset);
        }
    });
}

std::size_t StridePlaces::further_places(const std::set<Id>& sites, Id object) const {
    std::size_t count = 0;
    places_.for_each([&](const auto& key, const Places& places) {
        const auto [site, region, own_object] = key;
        if (own_object == object && sites.contains(site)) {
            count += places.offsets.size() - 1;
        }
    });
    return count;
}

} // namespace memsample
