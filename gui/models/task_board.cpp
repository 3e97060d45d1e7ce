#include "models/task_board.hpp"

#include <utility>

namespace memsample {

void TaskBoard::begin(Entry entry) {
    std::erase_if(entries_, [&](const Entry& old) { return old.owner == entry.owner; });
    entries_.push_back(std::move(entry));
    on_change();
}

void TaskBoard::advance(const void* owner, double fraction) {
    if (const auto entry = std::ranges::find(entries_, owner, &Entry::owner); entry != entries_.end()) {
        entry->fraction = fraction;
        on_change();
    }
}

void TaskBoard::end(const void* owner) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.owner == owner; });
    on_change();
}

void TaskBoard::cancel_all() {
    for (const Entry& entry : std::exchange(entries_, {})) {
        entry.cancel();
    }
    on_change();
}

} // namespace memsample
