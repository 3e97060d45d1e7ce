#pragma once

#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

#include <set>

namespace memsample {

/// A shorter stride is never taken for that of a walk down a column.
inline constexpr std::uint64_t shortest_row_bytes = 256;

/// Where within their strides the instructions with long strides access. One that reads a member of structs has only
/// one such place, and one that reads column after column has a place for each.
class StridePlaces {
public:
    /// So many further places are enough to tell, as a few may be those of a few arrays.
    static constexpr std::size_t many = 7;

    explicit StridePlaces(const Tables& tables);

    /// Whether any instruction has a long stride. If not, it need not be scanned.
    bool has_strides() const { return !strides_->empty(); }

    static Needs needs() { return {.objects = true}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }
    void add(const Batch& batch);
    void merge(const StridePlaces& other);

    /// Each of the sites has its first place in each region for free.
    std::size_t further_places(const std::set<Id>& sites, Id object) const;

private:
    struct Places {
        std::vector<std::uint64_t> offsets;

        bool is_full() const { return offsets.size() > many; }
        void add(std::uint64_t offset);
    };

    std::shared_ptr<const std::vector<std::uint64_t>> strides_; ///< by site; 0 for a short or unknown one
    CellMap<3, Places> places_;                                 ///< by site, region and object
};

} // namespace memsample
