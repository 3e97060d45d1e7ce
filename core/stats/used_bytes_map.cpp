#include "stats/used_bytes_map.hpp"

namespace memsample {

void UsedBytesMap::add_sample(std::uint64_t owner, std::uint64_t site, std::uint64_t address) {
    UsedBytes& used = used_[owner];
    if (traits_.sees_only_pages) {
        used.add_fault(address);
    } else {
        used.add(site, address);
    }
}

void UsedBytesMap::count_line(const Repeats& line) {
    if (line.times == 0) {
        return;
    }
    used_[line.owner].add_line(line.start, line.times);
    Repeats& page = pages_[line.start / smallest_page_bytes % buffered];
    if (page_start(page.start) != page_start(line.start) || page.owner != line.owner || page.times == 0) {
        count_page(std::exchange(page, {line.start, line.owner}));
    }
    page.times += line.times;
}

void UsedBytesMap::count_page(const Repeats& page) {
    if (page.times != 0) {
        used_[page.owner].add_page(page.start, page.times);
    }
}

const FlatMap<std::uint64_t, UsedBytes>& UsedBytesMap::settle() {
    for (const Repeats& line : std::exchange(lines_, {})) {
        count_line(line);
    }
    for (const Repeats& page : std::exchange(pages_, {})) {
        count_page(page);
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
