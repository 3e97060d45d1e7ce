#include "analysis/layout/object_footprints.hpp"

#include "stats/used_bytes_map.hpp"

namespace memsample {
namespace {

/// Footprints by object and process.
class ObjectFootprints {
public:
    ObjectFootprints(const Profile& profile, StreamTraits traits) : profile_(profile), traits_(traits), used_(traits) {}

    /// Samples keep addresses for each instruction, which is too much to hold once for each lane.
    Needs needs() const { return {.objects = true, .order = traits_.has_distances ? Order::any : Order::thread}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }
    void add(const Batch& batch);
    void merge(ObjectFootprints& other) { used_.merge(other.used_); }

    /// Where an object has a figure already, the larger one stays.
    void add_to(std::map<Id, ObjectExtent>& extents);

private:
    const Profile& profile_;
    StreamTraits traits_;
    UsedBytesMap used_;
};

void ObjectFootprints::add(const Batch& batch) {
    const ColumnView objects = batch.objects;
    const ColumnView addresses = batch[Field::address];
    const ColumnView sites = batch[Field::site];
    const ColumnView regions = batch[Field::region];
    for (std::size_t row = 0; row < objects.size();) {
        const Region& region = profile_.tables().regions[regions[row]];
        // An offset in a file or in shared memory is the same in every process.
        const bool is_shared =
            region.kind == RegionKind::file && profile_.objects()[objects[row]].kind == ObjectKind::mapping;
        const std::uint64_t owner = objects[row] << 32 | (is_shared ? 0 : region.process);
        const std::uint64_t origin = is_shared ? region.start - region.offset : 0;
        std::size_t end = row + 1;
        if (addresses[row] == 0) {
            used_.add_object_only(owner, sites[row], objects[row] != 0 ? batch.repeats[row] : 0);
        } else if (traits_.has_distances || is_shared) {
            used_.add_place(owner, sites[row], addresses[row] - origin, batch.repeats[row]);
        } else {
            // Samples often come in runs from one instruction, and those share their lookups.
            while (end < objects.size() && sites[end] == sites[row] && regions[end] == regions[row] &&
                   objects[end] == objects[row] && addresses[end] != 0) {
                ++end;
            }
            used_.add_samples(owner, sites[row], addresses.subspan(row, end - row));
        }
        row = end;
    }
}

void ObjectFootprints::add_to(std::map<Id, ObjectExtent>& extents) {
    for (const auto& [owner, used] : used_.settle()) {
        const auto id = static_cast<Id>(owner >> 32);
        if (const DataObject& object = profile_.objects()[id]; object.kind != ObjectKind::unknown) {
            const auto [extent, is_new] = extents.try_emplace(id);
            const UsedSize own = used.size(object.size, traits_);
            extent->second = {is_new ? own : larger_of(extent->second.used, own),
                              std::max(extent->second.span, used.span())};
        }
    }
}

} // namespace

Planned<std::map<Id, ObjectExtent>> plan_extents(Scan& scan, const Selection& selection, const StreamChoice& streams) {
    const Profile& profile = scan.profile();
    std::vector footprints{&scan.add(selection, streams, ObjectFootprints(profile, streams.traits))};
    if (const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
        densest.traits.has_distances && densest.source != streams.source) {
        footprints.push_back(&scan.add(selection, densest, ObjectFootprints(profile, densest.traits)));
    }
    return [footprints] {
        std::map<Id, ObjectExtent> extents;
        for (ObjectFootprints* const own : footprints) {
            own->add_to(extents);
        }
        return extents;
    };
}

} // namespace memsample
