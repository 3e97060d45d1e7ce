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
    for (std::size_t row = 0; row < objects.size(); ++row) {
        if (addresses[row] != 0 || objects[row] != 0) {
            used_.add(objects[row] << 32 | processes[batch[Field::region][row]], batch[Field::site][row],
                      addresses[row], batch.repeats[row]);
        }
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
