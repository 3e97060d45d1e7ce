#include "analysis/object_footprints.hpp"

namespace memsample {

void ObjectFootprints::add(const Batch& batch) {
    const Tables& tables = profile_.tables();
    for (std::size_t row = 0; row < batch.size; ++row) {
        const std::uint64_t address = batch[Field::address][row];
        const auto object = static_cast<Id>(batch.objects[row]);
        if (address == 0 && object == 0) {
            continue;
        }
        const std::array key{object, tables.regions[batch[Field::region][row]].process};
        Recent& recent = recent_[key[0] % recent_.size()];
        if (recent.used == nullptr || recent.key[0] != key[0] || recent.key[1] != key[1]) {
            recent = {key, &used_[key]};
        }
        if (address == 0) {
            recent.used->add_object_only(batch[Field::site][row]);
        } else {
            recent.used->add(source_, batch[Field::site][row], address);
        }
    }
}

std::map<Id, ObjectExtent> ObjectFootprints::largest() const {
    std::map<Id, ObjectExtent> extents;
    for (const auto& [key, used] : used_) {
        ObjectExtent& extent = extents[key[0]];
        extent = {std::max(extent.footprint, used.estimate(profile_.objects()[key[0]].size)),
                  std::max(extent.span, used.span())};
    }
    return extents;
}

} // namespace memsample
