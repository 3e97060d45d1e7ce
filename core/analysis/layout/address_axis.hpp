#pragma once

#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

namespace memsample {

/// Adjacent rows of a heatmap that show one stretch of addresses. The gaps between bands are folded away.
struct Band {
    Id process = 0;
    Id object = 0; ///< 0 if several minor objects share the band, which then has one row
    std::uint64_t low = 0;
    std::uint64_t last = 0;      ///< the highest address in it
    std::uint64_t row_bytes = 0; ///< a multiple of the cache line; 0 if the band has one row
    std::size_t first_row = 0;
    std::size_t rows = 1;
    std::uint64_t samples = 0;
    double weight = 0;
    Id region = 0;                 ///< of its object's lowest address
    std::uint64_t lowest_seen = 0; ///< that address
};

/// Where the variable, block or mapping that holds an address starts. Of small blocks, the address itself.
std::uint64_t origin_of(const Profile& profile, Id region, std::uint64_t address, Id site = 0);

/// Where the samples of each object lie, in bounded memory for each.
class AddressSurvey {
public:
    /// With a `draw`, it sees only a part of the rows.
    AddressSurvey(const Tables& tables, const Weighing& weighing, std::optional<Draw> draw)
        : tables_(tables), has_weights_(weighing.is_by_kind()), draw_(draw) {}

    /// Samples count alike unless loads and stores are weighed apart, which spares the others a column.
    Needs needs() const {
        return {.fields = has_weights_ ? FieldSet{Field::weight} : FieldSet{}, .objects = true, .draw = draw_};
    }
    static bool takes_folded(TimeSpan /*times*/) { return true; }
    void add(const Batch& batch);
    void merge(const AddressSurvey& other) { objects_.merge(other.objects_); }
    /// Makes room for the other's main objects too. They count as no samples, and together weigh `part` of its own.
    void add_beside(AddressSurvey other, double part);

    /// One-row bands in address order: each object, split at its wide gaps.
    std::vector<Band> parts() const;

private:
    /// Sixteen cells of a power-of-two size, which doubles until they hold all that was seen.
    struct Occupancy {
        struct Cell {
            std::uint64_t low = UINT64_MAX;
            std::uint64_t last = 0;
            std::uint64_t samples = 0;
            double weight = 0;

            bool is_empty() const { return low > last; }
            void add(const Cell& other);
        };
        std::array<Cell, 16> cells;
        unsigned shift = 6;
        std::uint64_t low = UINT64_MAX;
        std::uint64_t last = 0;
        Id region = 0; ///< of `low`

        void add(const Cell& more, Id its_region) {
            if (more.low < low || more.last > last) {
                region = more.low < low ? its_region : region;
                widen(more.low, more.last);
            }
            cells[(more.low >> shift) % cells.size()].add(more);
        }
        void widen(std::uint64_t new_low, std::uint64_t new_last);
        void operator+=(const Occupancy& other);
    };

    double weight() const;

    const Tables& tables_;
    bool has_weights_;
    std::optional<Draw> draw_;
    CellMap<2, Occupancy> objects_; ///< by process and object
};

/// Gives the heaviest parts bands of their own, with rows by weight and size, and folds the rest together.
class AddressAxis {
public:
    AddressAxis() = default;
    AddressAxis(std::vector<Band> parts, std::size_t max_rows, std::size_t max_named_bands);

    /// Lowest addresses first, process by process.
    const std::vector<Band>& bands() const { return bands_; }
    std::size_t rows() const { return bands_.empty() ? 0 : bands_.back().first_row + bands_.back().rows; }
    const Band& band_at(std::size_t row) const;
    Range addresses_of(std::size_t row) const;

    static constexpr std::size_t no_row = SIZE_MAX;

    /// There is no row for an address that the survey did not see.
    std::size_t row_of(Id process, std::uint64_t object, std::uint64_t address) const {
        const auto found = bands_of_object_.find(std::uint64_t{process} << 32 | object);
        if (found == bands_of_object_.end()) {
            return no_row;
        }
        // A folded band can span a named part of the same object, which then has the better claim.
        std::size_t row = no_row;
        for (const std::size_t index : found->second) {
            const Band& band = bands_[index];
            if (address >= band.low && address <= band.last && (row == no_row || band.object != 0)) {
                row = band.first_row + (band.row_bytes != 0 ? (address - band.low) / band.row_bytes : 0);
            }
        }
        return row;
    }

private:
    void share_out_rows(std::size_t max_rows);

    std::vector<Band> bands_;
    FlatMap<std::uint64_t, std::vector<std::size_t>> bands_of_object_; ///< by process and object
};

} // namespace memsample
