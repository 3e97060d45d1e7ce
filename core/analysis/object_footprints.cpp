#include "analysis/object_footprints.hpp"

namespace memsample {

ObjectFootprints::ObjectFootprints(const Profile& profile, StreamTraits traits)
    : profile_(profile), is_dense_(traits.has_distances), used_(traits) {
    std::vector<Id> processes{0};
    std::ranges::transform(profile.tables().regions, std::back_inserter(processes), &Region::process);
    processes_ = std::make_shared<const std::vector<Id>>(std::move(processes));
}

void ObjectFootprints::add(const Batch& batch) {
    const std::span<const Id> processes = *processes_;
    const ColumnView objects = batch.objects;
    const ColumnView addresses = batch[Field::address];
    const ColumnView sites = batch[Field::site];
    const ColumnView regions = batch[Field::region];
    for (std::size_t row = 0; row < objects.size();) {
        const std::uint64_t owner = objects[row] << 32 | processes[regions[row]];
        std::size_t end = row + 1;
        if (!is_dense_ && addresses[row] != 0) {
            // Samples often come in runs from one instruction, and those share their lookups.
            while (end < objects.size() && sites[end] == sites[row] && regions[end] == regions[row] &&
                   objects[end] == objects[row] && addresses[end] != 0) {
                ++end;
            }
            used_.add_samples(owner, sites[row], addresses.subspan(row, end - row));
        } else if (addresses[row] != 0 || objects[row] != 0) {
            used_.add(owner, sites[row], addresses[row], batch.repeats[row]);
        }
        row = end;
    }
}

std::map<Id, ObjectExtent> ObjectFootprints::largest() {
    std::map<Id, ObjectExtent> extents;
    for (const auto& [owner, used] : used_.settle()) {
        const auto object = static_cast<Id>(owner >> 32);
        ObjectExtent& extent = extents[object];
        extent = {std::max(extent.footprint, used.estimate(profile_.objects()[object].size)),
                  std::max(extent.span, used.span())};
    }
    return extents;
}

} // namespace memsample
