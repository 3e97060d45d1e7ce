#include "models/kept_results.hpp"

namespace memsample {

std::shared_ptr<const void> KeptResults::find(std::type_index type, const std::string& key,
                                              const Selection& selection) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.type == type && entry.key == key && entry.selection == selection;
    });
    if (found == entries_.end()) {
        return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found);
    return found->result;
}

void KeptResults::keep(Entry entry) {
    constexpr std::size_t most_bytes = 256 * mib;
    const std::lock_guard lock(mutex_);
    bytes_ += entry.bytes;
    entries_.push_front(std::move(entry));
    for (; bytes_ > most_bytes && entries_.size() > 1; entries_.pop_back()) {
        bytes_ -= entries_.back().bytes;
    }
}

} // namespace memsample
