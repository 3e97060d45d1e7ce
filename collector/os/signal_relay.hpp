#pragma once

#include "support/file.hpp"

#include <csignal>

namespace memsample {

/// Gives a program the signals that it would get if no recorder stood in its place.
///
/// A signal to the recorder alone must be passed on. One to the whole process group, such as
/// Ctrl-C, has already reached the program and must not come twice. The kernel doesn't say which
/// it was, so an idle process in the same group serves as a witness.
///
/// Create it before starting threads: it blocks these signals until it is destroyed.
class SignalRelay {
public:
    SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    /// Readable when a signal has come, or a child has ended.
    int descriptor() const { return signals_.descriptor(); }
    /// Passes on what has come, unless `program` is 0. True if any of it asked for an end.
    bool relay_to(pid_t program);
    /// For a child that was forked after the relay was made.
    void unblock_in_child() const { ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

private:
    bool witness_got(int signal) const;

    sigset_t previous_mask_{};
    File signals_;
    File witness_channel_;
    pid_t witness_ = -1;
};

} // namespace memsample
