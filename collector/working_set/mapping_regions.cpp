#include "working_set/mapping_regions.hpp"

#include "convert/own_memory.hpp"
#include "os/clock.hpp"

namespace memsample {
namespace {

/// A few small neighbours, such as the loader's, don't make a mixture.
template <class Stretch> bool fills(const Stretch* stretch, const MappedPages& mapping) {
    if (stretch == nullptr) {
        return false;
    }
    const std::uint64_t size = mapping.end - mapping.start;
    const std::uint64_t common = std::min(stretch->end, mapping.end) - std::max(stretch->start, mapping.start);
    return size - common <= std::max(size / 100, 64 * kib);
}

} // namespace

Id MappingRegions::region_of(LiveProcess& process, const MappedPages& mapping) {
    const std::uint64_t middle = mapping.start + (mapping.end - mapping.start) / 2;
    if (process.space.find(middle) == nullptr) {
        converter_.processes().find_unreported(process, middle, now());
    }
    if (process.space.find(middle) == nullptr || is_own_address(process, middle)) {
        return 0;
    }
    if (process.heap &&
        (fills(process.heap->names.at(middle), mapping) || fills(process.heap->blocks.at(middle), mapping) ||
         (fills(process.heap->mappings.at(middle), mapping) && process.heap->blocks.at(middle) == nullptr))) {
        Extent ignored{0, UINT64_MAX};
        if (const Id region = converter_.heaps().region_id(process, middle, ignored); region != 0) {
            return region;
        }
    }
    if (!fills(process.space.find(middle), mapping)) {
        return mixture_region(process, mapping);
    }
    const Id region = converter_.catalogue().region_id(process, process.space.find(middle), middle);
    // To describe a mapping may have split it.
    return fills(process.space.find(middle), mapping) ? region : mixture_region(process, mapping);
}

Id MappingRegions::mixture_region(LiveProcess& process, const MappedPages& mapping) {
    return mixtures_.get({process.record.id, mapping.start, mapping.end}, [&] {
        // New mappings come below the old ones, so the end stays the same as a mixture grows.
        return converter_.catalogue().add_region(process,
                                                 {.kind = RegionKind::anonymous,
                                                  .start = mapping.start,
                                                  .end = mapping.end,
                                                  .name = fmt::format("[merged mappings up to {:#x}]", mapping.end)});
    });
}

} // namespace memsample
