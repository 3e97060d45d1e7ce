#include "working_set/shared_touches.hpp"

#include <algorithm>

namespace memsample {

TouchBounds unite(const std::vector<TouchBounds>& parts, std::uint64_t page_bytes) {
    struct KnownPart {
        const TouchBounds* touches;
        const PageSet* mapped_in;
        std::uint64_t untouched_bytes; ///< at most
    };
    TouchBounds all;
    std::vector<KnownPart> known;
    std::size_t pages = 0;
    for (const TouchBounds& part : parts) {
        all.resident_bytes = std::max(all.resident_bytes, part.resident_bytes);
        all.least_bytes = std::max(all.least_bytes, part.least_bytes);
        all.most_bytes += part.most_bytes;
        if (part.mapped_in) {
            const std::uint64_t bytes = part.mapped_in->count() * page_bytes;
            known.push_back({&part, &*part.mapped_in, bytes - std::min(bytes, part.least_bytes)});
            pages = std::max(pages, part.mapped_in->size());
        }
    }

    // Any group of processes has touched what it has mapped in, but for what its members have left untouched. The
    // others can have added no more than they touched. The best group is among those that begin with the most thorough.
    std::ranges::sort(known, {}, &KnownPart::untouched_bytes);
    PageSet of_group(pages);
    std::uint64_t untouched_by_group = 0;
    std::uint64_t touched_by_others = all.most_bytes;
    for (const KnownPart& part : known) {
        PageSet own = *part.mapped_in;
        own.resize(pages);
        of_group |= own;
        untouched_by_group += part.untouched_bytes;
        touched_by_others -= part.touches->most_bytes;
        const std::uint64_t bytes = of_group.count() * page_bytes;
        all.least_bytes = std::max(all.least_bytes, bytes - std::min(bytes, untouched_by_group));
        all.most_bytes = std::min(all.most_bytes, bytes + touched_by_others);
        all.resident_bytes = std::max(all.resident_bytes, bytes);
    }
    all.most_bytes = std::max(all.most_bytes, all.least_bytes);
    if (known.size() == parts.size()) {
        all.mapped_in = std::move(of_group);
    }
    return all;
}

} // namespace memsample
