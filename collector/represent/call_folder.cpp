#include "represent/call_folder.hpp"

namespace memsample {

void CallFolder::add(Message message) {
    constexpr std::size_t most_open = 4096;
    first_time_ = first_time_ != 0 ? first_time_ : message.start;
    if (message.start >= flush_at_ || open_.size() == most_open) {
        flush();
        const std::uint64_t elapsed = message.start - std::min(message.start, first_time_);
        flush_at_ = message.start + std::clamp(elapsed / 4, second, 60 * second);
    }
    const Key key{message.thread, message.site,   message.kind,    message.peer_plus_one,
                  message.region, message.buffer, message.function};
    const auto known = open_.find(key);
    if (known == open_.end()) {
        open_.emplace(key, std::move(message));
        return;
    }
    Message& sums = known->second;
    sums.folded_calls = sums.calls() + 1;
    sums.folded_span = message.end() - std::min(sums.start, message.end());
    sums.bytes += message.bytes;
    sums.duration += message.duration;
}

void CallFolder::flush() {
    std::vector<Message> rows;
    rows.reserve(open_.size());
    for (auto& [key, message] : open_) {
        rows.push_back(std::move(message));
    }
    open_.clear();
    std::ranges::stable_sort(rows, {}, &Message::start);
    for (Message& message : rows) {
        writer_.add(std::move(message));
    }
}

} // namespace memsample
