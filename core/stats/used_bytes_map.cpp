#include "stats/used_bytes_map.hpp"

namespace memsample {

void UsedBytesMap::add_samples(std::uint64_t owner, std::uint64_t site, std::span<const std::uint64_t> places) {
    UsedBytes& used = used_[owner];
    if (!traits_.sees_only_pages) {
        used.add(site, places);
        return;
    }
    for (const std::uint64_t place : places) {
        used.add_fault(place, traits_.page_bytes);
    }
}

void UsedBytesMap::count_line(const Repeats& line) {
    if (line.times != 0) {
        used_[line.owner].add_line(line.start, line.times);
    }
}

const FlatMap<std::uint64_t, UsedBytes>& UsedBytesMap::settle() {
    for (const Repeats& line : std::exchange(lines_, {})) {
        count_line(line);
    }
    return used_;
}

void UsedBytesMap::merge(UsedBytesMap& other) {
    other.settle();
    for (auto& [owner, used] : std::exchange(other.used_, {})) {
        if (const auto own = used_.find(owner); own != used_.end()) {
            own->second.merge(used);
        } else {
            used_.emplace(owner, std::move(used));
        }
    }
}

} // namespace memsample
