#include "tracing/thread_status.hpp"

#include "protocol/channel.hpp"
#include "support/text.hpp"

namespace memsample {

ThreadStatus::ThreadStatus(std::uint32_t tid)
    : text_(SystemRoot().text(fmt::format("proc/{0}/task/{0}/status", tid)).value_or("")) {}

std::string_view ThreadStatus::field(std::string_view name) const {
    const std::string label = fmt::format("{}:\t", name);
    // The first line has the thread's name, which could look like any label.
    const std::size_t line = text_.starts_with(label) ? 0 : text_.find("\n" + label);
    if (line == std::string::npos) {
        return {};
    }
    const std::string_view rest = std::string_view(text_).substr(text_.find('\t', line) + 1);
    return rest.substr(0, rest.find('\n'));
}

bool ThreadStatus::lists_tick(std::string_view name) const {
    return (to_number(field(name), 16).value_or(0) >> (agent::tick_signal - 1) & 1) != 0;
}

bool ThreadStatus::is_sandboxed(std::uint32_t allowed_filters) const {
    // Before Linux 5.9 there is only the mode, and any number of filters counts as one.
    const std::string_view mode = field("Seccomp");
    return mode == "1" || to_number(field("Seccomp_filters")).value_or(mode == "2" ? 1 : 0) > allowed_filters;
}

bool ThreadStatus::has_crowded_queue(bool only_by_limit) const {
    const std::string_view queue = field("SigQ");
    const std::size_t slash = queue.find('/');
    return slash != std::string_view::npos &&
           agent::is_signal_queue_crowded(only_by_limit ? 0 : to_number(queue.substr(0, slash)).value_or(0),
                                          to_number(queue.substr(slash + 1)).value_or(UINT64_MAX));
}

} // namespace memsample
