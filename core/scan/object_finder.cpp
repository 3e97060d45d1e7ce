#include "scan/object_finder.hpp"

namespace memsample {

ColumnView ObjectFinder::find(const Rows& rows) {
    constexpr std::size_t remembered_sites = 2048;
    last_spots_.resize(remembered_sites);
    found_.resize(RowCutter::most_rows);
    const ColumnView sites = rows[Field::site];
    const ColumnView regions = rows[Field::region];
    const ColumnView addresses = rows[Field::address];
    for (std::size_t row = 0; row < sites.size(); ++row) {
        const std::uint64_t site_and_region = sites[row] << 32 | regions[row];
        LastSpot& last = last_spots_[sites[row] % remembered_sites];
        if (last.site_and_region != site_and_region || addresses[row] - last.start >= last.size) {
            const auto [object, range] = objects_.locate(regions[row], addresses[row], sites[row]);
            last = {site_and_region, range.begin, range.end - range.begin, object};
        }
        found_[row] = last.object;
    }
    // A trace has no anchors.
    const ColumnView anchors = rows.trace == nullptr ? rows[Field::anchor] : ColumnView();
    for (std::size_t row = 0; row < anchors.size(); ++row) {
        if (anchors[row] != 0) {
            found_[row] = objects_.find_by_anchor(regions[row], anchors[row], sites[row]);
        }
    }
    return ColumnView(found_).first(rows.size);
}

} // namespace memsample
