#include "analysis/layout/address_axis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace memsample {
namespace {

std::uint64_t lines_in(const Band& band) {
    return band.last / line_bytes - band.low / line_bytes + 1;
}

} // namespace

std::uint64_t origin_of(const Profile& profile, Id region, std::uint64_t address, Id site) {
    const Region& own = profile.tables().regions[region];
    const ObjectMap::Spot spot = profile.objects().locate(region, address, site);
    if (own.module != 0 && profile.objects()[spot.object].naming == Naming::variable) {
        return spot.addresses.begin;
    }
    return own.has_bounds() && address >= own.start && address < own.end ? own.start : address;
}

void AddressSurvey::Occupancy::Cell::add(const Cell& other) {
    *this = {std::min(low, other.low), std::max(last, other.last), samples + other.samples, weight + other.weight};
}

void AddressSurvey::Occupancy::widen(std::uint64_t new_low, std::uint64_t new_last) {
    low = std::min(low, new_low);
    last = std::max(last, new_last);
    // Cells are indexed modulo their number, so only a change of size moves them.
    while ((last >> shift) - (low >> shift) >= cells.size()) {
        ++shift;
        for (const Cell& old : std::exchange(cells, {})) {
            cells[(old.low >> shift) % cells.size()].add(old);
        }
    }
}

void AddressSurvey::Occupancy::operator+=(const Occupancy& other) {
    // The cells then are at least as large as the other's, so each of those lies within one.
    region = other.low < low ? other.region : region;
    widen(other.low, other.last);
    for (const Cell& cell : other.cells) {
        if (!cell.is_empty()) {
            add(cell, region);
        }
    }
}

void AddressSurvey::add(const Batch& batch) {
    const ColumnView addresses = batch[Field::address];
    for (std::size_t row = 0; row < addresses.size(); ++row) {
        if (const std::uint64_t address = addresses[row]; address != 0) {
            const double weight = has_weights_ ? vote_of(batch[Field::weight][row]) : 1;
            objects_[{tables_.regions[batch[Field::region][row]].process, static_cast<Id>(batch.objects[row])}].add(
                {address, address, batch.repeats[row],
                 weight * batch.stands_for * static_cast<double>(batch.repeats[row])},
                static_cast<Id>(batch[Field::region][row]));
        }
    }
}

double AddressSurvey::weight() const {
    double sum = 0;
    objects_.for_each([&](const auto& /*key*/, const Occupancy& occupancy) {
        std::ranges::for_each(occupancy.cells, [&](const Occupancy::Cell& cell) { sum += cell.weight; });
    });
    return sum;
}

void AddressSurvey::add_beside(AddressSurvey other, double part) {
    // Few of the other's rows are drawn, so a minor object would get a band with nothing in it.
    constexpr double least_share = 0.02;
    const double whole = other.weight();
    const double scale = part * ratio(std::max(weight(), 1.0), whole);
    for (std::size_t index = 0; index < other.objects_.size(); ++index) {
        Occupancy& occupancy = other.objects_.at(index);
        double own = 0;
        for (Occupancy::Cell& cell : occupancy.cells) {
            own += std::exchange(cell.weight, cell.weight * scale);
            cell.samples = 0;
        }
        if (own >= least_share * whole) {
            objects_[other.objects_.key_at(index)] += occupancy;
        }
    }
}

std::vector<Band> AddressSurvey::parts() const {
    std::vector<Band> parts;
    for (std::size_t index = 0; index < objects_.size(); ++index) {
        const auto [process, object] = objects_.key_at(index);
        const Occupancy& occupancy = objects_.at(index);
        auto cells = occupancy.cells;
        std::ranges::sort(cells, {}, &Occupancy::Cell::low);
        const std::uint64_t wide_gap = std::max((occupancy.last - occupancy.low) / 3, 64 * kib);
        const std::size_t first = parts.size();
        for (const Occupancy::Cell& cell : cells) {
            if (cell.is_empty()) {
                break;
            }
            if (parts.size() == first || cell.low - parts.back().last > wide_gap) {
                parts.push_back({.process = process,
                                 .object = object,
                                 .low = cell.low / line_bytes * line_bytes,
                                 .region = occupancy.region,
                                 .lowest_seen = occupancy.low});
            }
            parts.back().last = cell.last | (line_bytes - 1);
            parts.back().samples += cell.samples;
            parts.back().weight += cell.weight;
        }
    }
    std::ranges::sort(parts, {}, [](const Band& band) { return std::tuple(band.process, band.low, band.object); });
    return parts;
}

AddressAxis::AddressAxis(std::vector<Band> parts, std::size_t max_rows, std::size_t max_named_bands) {
    std::vector<std::size_t> by_weight(parts.size());
    std::iota(by_weight.begin(), by_weight.end(), 0);
    std::ranges::stable_sort(by_weight, std::greater(), [&](std::size_t index) { return parts[index].weight; });
    // At worst, a folded band lies on either side of each named one.
    by_weight.resize(std::min({by_weight.size(), max_named_bands, (max_rows - 1) / 2}));
    // Beyond the first few, strays would take the room of what matters.
    constexpr std::size_t always_named = 5;
    while (by_weight.size() > always_named && parts[by_weight.back()].weight * 200 < parts[by_weight.front()].weight) {
        by_weight.pop_back();
    }
    std::vector<bool> named(parts.size());
    for (const std::size_t index : by_weight) {
        named[index] = true;
    }
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const Band& part = parts[index];
        if (index == 0 || named[index] || named[index - 1]) {
            bands_.push_back(part);
        } else {
            Band& folded = bands_.back();
            folded.object = folded.object == part.object ? folded.object : 0;
            folded.process = folded.process == part.process ? folded.process : 0;
            folded.low = std::min(folded.low, part.low);
            folded.last = std::max(folded.last, part.last);
            folded.samples += part.samples;
            folded.weight += part.weight;
        }
        bands_.back().row_bytes = named[index] ? line_bytes : 0;
        bands_of_object_[std::uint64_t{part.process} << 32 | part.object].push_back(bands_.size() - 1);
    }
    share_out_rows(max_rows);
}

void AddressAxis::share_out_rows(std::size_t max_rows) {
    // The root keeps a band of a thousandth of the heat in sight; the logarithm favours large ones.
    const auto claim = [](const Band& band) {
        const bool can_grow = band.row_bytes != 0 && band.rows < lines_in(band);
        return can_grow ? std::cbrt(band.weight) * std::log2(2 + static_cast<double>(lines_in(band))) /
                              static_cast<double>(band.rows)
                        : 0;
    };
    for (std::size_t used = bands_.size(); used < max_rows && !bands_.empty(); ++used) {
        Band& neediest = *std::ranges::max_element(bands_, {}, claim);
        if (claim(neediest) <= 0) {
            break;
        }
        ++neediest.rows;
    }
    std::size_t next_row = 0;
    for (Band& band : bands_) {
        const std::uint64_t lines_per_row = (lines_in(band) + band.rows - 1) / band.rows;
        band.rows = (lines_in(band) + lines_per_row - 1) / lines_per_row;
        band.row_bytes = band.rows > 1 ? lines_per_row * line_bytes : 0;
        band.first_row = next_row;
        next_row += band.rows;
    }
}

const Band& AddressAxis::band_at(std::size_t row) const {
    return *std::prev(std::ranges::upper_bound(bands_, row, {}, &Band::first_row));
}

Range AddressAxis::addresses_of(std::size_t row) const {
    const Band& band = band_at(row);
    const std::uint64_t begin = band.low + (row - band.first_row) * band.row_bytes;
    const bool top = row + 1 == band.first_row + band.rows;
    return {begin, top ? std::max(band.last, band.last + 1) : begin + band.row_bytes};
}

} // namespace memsample
