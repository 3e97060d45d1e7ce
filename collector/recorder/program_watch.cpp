#include "recorder/program_watch.hpp"

#include "os/clock.hpp"

namespace memsample {

void wait_for(std::vector<pollfd>& descriptors, std::uint64_t deadline) {
    const std::uint64_t wait = deadline - std::min(deadline, now());
    const timespec timeout{static_cast<std::time_t>(wait / second), static_cast<long>(wait % second)};
    ::ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
    for (pollfd& descriptor : descriptors) {
        // An event whose processes have gone stays readable for ever.
        descriptor.fd = (descriptor.revents & (POLLHUP | POLLERR)) != 0 ? -1 : descriptor.fd;
    }
}

ProgramWatch::ProgramWatch(Child* child, std::string name, RecordListener& listener, std::function<double()> backlog)
    : child_(child), name_(std::move(name)), listener_(listener),
      signals_(child != nullptr ? SignalRelay::JobControl::relayed : SignalRelay::JobControl::own) {
    if (child_ != nullptr) {
        mirror_.emplace(*child_, signals_, std::move(backlog));
    }
}

void ProgramWatch::release() {
    if (child_ == nullptr || std::exchange(is_released_, true)) {
        return;
    }
    // Ctrl-Z may have stopped it before its exec.
    if (const int error = child_->release([this] { attend(); }); error != 0) {
        listener_.warned(cannot_run_text(name_, error));
    }
}

bool ProgramWatch::attend() {
    const bool is_asked_to_end = signals_.relay_to(is_running() ? child_->pid() : 0);
    if (!is_running()) {
        return is_asked_to_end;
    }
    exit_ = child_->poll_exit();
    if (exit_) {
        mirror_.reset();
        return is_asked_to_end;
    }
    mirror_->follow();
    listener_.running(child_->pid());
    return is_asked_to_end;
}

int ProgramWatch::wait() {
    constexpr std::uint64_t attend_interval = 50 * millisecond;
    std::vector<pollfd> descriptors{{descriptor(), POLLIN, 0}};
    for (attend(); is_running(); attend()) {
        wait_for(descriptors, now() + attend_interval);
    }
    return exit_ ? exit_->status : 0;
}

} // namespace memsample
