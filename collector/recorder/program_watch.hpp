#pragma once

#include "os/stop_mirror.hpp"
#include "recorder/record_options.hpp"

#include <poll.h>

namespace memsample {

/// Waits until one of the descriptors is readable, or until `deadline`.
void wait_for(std::vector<pollfd>& descriptors, std::uint64_t deadline);

/// Stands in for the program towards whoever started it: its signals, its stops and its exit. That goes on whether or
/// not anything is being recorded. Create it before starting threads.
class ProgramWatch {
public:
    /// `child` is null if no command is run. See StopMirror for `backlog`.
    ProgramWatch(Child* child, std::string name, RecordListener& listener, std::function<double()> backlog);

    /// Readable when there is something to attend to.
    int descriptor() const { return signals_.descriptor(); }
    /// Lets the program start, unless it has already.
    void release();
    /// Deals with all that has happened. Call it often. True if a signal asked for an end.
    bool attend();
    /// Attends to the program until it has ended, and returns its status.
    int wait();

    bool is_running() const { return child_ != nullptr && !exit_; }
    const std::optional<ChildExit>& exit() const { return exit_; }

private:
    Child* child_;
    std::string name_;
    RecordListener& listener_;
    SignalRelay signals_;
    std::optional<StopMirror> mirror_;
    bool is_released_ = false;
    std::optional<ChildExit> exit_;
};

} // namespace memsample
