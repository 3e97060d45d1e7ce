#include "perf/record_sorter.hpp"

#include <algorithm>

namespace memsample {

void RecordSorter::add(std::uint64_t time, ByteSpan record) {
    entries_.push_back({time, bytes_.size() & 0xffff'ffff'ffff, record.size() & 0xffff});
    append_bytes(bytes_, record);
}

void RecordSorter::release(std::uint64_t horizon, const std::function<void(std::uint64_t, ByteSpan)>& consume) {
    if (std::ranges::none_of(entries_, [&](const Entry& entry) { return entry.time <= horizon; })) {
        return;
    }
    std::ranges::stable_sort(entries_, {}, &Entry::time);
    RecordSorter later;
    for (const Entry& entry : entries_) {
        const ByteSpan record = ByteSpan(bytes_).subspan(entry.offset, entry.size);
        entry.time <= horizon ? consume(entry.time, record) : later.add(entry.time, record);
    }
    // Copied back, to keep the buffers that have already grown.
    bytes_.assign(later.bytes_.begin(), later.bytes_.end());
    entries_.assign(later.entries_.begin(), later.entries_.end());
}

std::uint64_t RecordSorter::median_time() const {
    std::vector<Entry> entries = entries_;
    const auto middle = entries.begin() + static_cast<std::ptrdiff_t>(entries.size() / 2);
    std::ranges::nth_element(entries, middle, {}, &Entry::time);
    return entries.empty() ? 0 : middle->time;
}

} // namespace memsample
