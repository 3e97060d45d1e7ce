#include "os/limits.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <fcntl.h>

namespace memsample {
namespace {

rlimit limit_of(int resource) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    return limit;
}

bool mentions_errno(const std::exception& error, int code) {
    return lower_case(error.what()).find(lower_case(errno_text(code))) != std::string::npos;
}

} // namespace

RaisedLimits::RaisedLimits() {
    for (const int resource : {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_NPROC, RLIMIT_CPU}) {
        const rlimit before = limit_of(resource);
        before_.emplace_back(resource, before);
        const rlimit raised{before.rlim_max, before.rlim_max};
        ::setrlimit(resource, &raised);
    }
}

void RaisedLimits::restore() const {
    for (const auto& [resource, limit] : before_) {
        ::setrlimit(resource, &limit);
    }
}

bool has_free_descriptors(std::uint64_t count) {
    const auto limit = static_cast<int>(descriptor_limit());
    for (int descriptor = 0; descriptor < limit && count > 0; ++descriptor) {
        count -= ::fcntl(descriptor, F_GETFD) < 0 ? 1 : 0;
    }
    return count == 0;
}

std::optional<std::uint64_t> memory_limit() {
    const rlim_t least = std::min(limit_of(RLIMIT_AS).rlim_cur, limit_of(RLIMIT_DATA).rlim_cur);
    return least != RLIM_INFINITY ? std::optional<std::uint64_t>(least) : std::nullopt;
}

std::string descriptor_shortage_text() {
    return fmt::format("the limit of {} open files (ulimit -n) leaves too few", descriptor_limit());
}

std::string memory_shortage_text() {
    const std::optional<std::uint64_t> limit = memory_limit();
    if (!limit) {
        return "there is too little memory";
    }
    return fmt::format("the limit of {} on memory (ulimit {}) leaves too little", format_size(*limit),
                       *limit == limit_of(RLIMIT_AS).rlim_cur ? "-v" : "-d");
}

std::optional<std::string> shortage_behind(const std::exception& error) {
    // An Error carries its errno only as a part of its message.
    if (mentions_errno(error, ENFILE)) {
        return "the system has too many open files (fs.file-max)";
    }
    if (mentions_errno(error, EMFILE)) {
        return descriptor_shortage_text();
    }
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr || mentions_errno(error, ENOMEM)) {
        return memory_shortage_text();
    }
    if (!mentions_errno(error, EAGAIN)) {
        return std::nullopt;
    }
    // A thread for whose stack there is no room is refused with the same code as one thread too many.
    return memory_limit() ? memory_shortage_text() + " for another thread"
                          : "no more threads or processes may start (ulimit -u, or the cgroup's pids.max)";
}

} // namespace memsample
