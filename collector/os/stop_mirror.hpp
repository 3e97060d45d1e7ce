#pragma once

#include "os/child.hpp"
#include "os/signal_relay.hpp"

#include <atomic>
#include <memory>

namespace memsample {

/// Keeps the recorder stopped for as long as its program is, by the same signal, as a shell sees only the recorder.
///
/// A stopped recorder can't notice that the program alone was continued or killed. So a helper, which is in a session
/// of its own where no signal to the job can stop it, looks for that and wakes it.
///
/// Create it before starting threads.
class StopMirror {
public:
    /// Traced processes that were not stopped wait for the recorder once `backlog` reaches 1, and the program may be
    /// waiting for them. The recorder then runs for a while. `backlog` may use only shared memory.
    StopMirror(const Child& program, SignalRelay& signals, std::function<double()> backlog);

    /// If the program is stopped, stops until it is continued. Call it after relaying signals.
    void follow();

private:
    [[noreturn]] void be_waker(pid_t witness) const;
    bool lend_terminal() const;

    const Child& program_;
    std::function<double()> backlog_;
    std::shared_ptr<std::atomic<bool>> is_mirroring_; ///< shared with the waker
    std::optional<HelperProcess> waker_;
};

} // namespace memsample
