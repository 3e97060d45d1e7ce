#pragma once

#include "os/helper_process.hpp"
#include "support/file.hpp"

#include <csignal>
#include <optional>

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
    /// Whether the signals that stop and continue a job are relayed too, which takes a StopMirror.
    enum class JobControl : std::uint8_t { own, relayed };

    explicit SignalRelay(JobControl job_control = JobControl::own);
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    /// Readable when a signal has come, or a child has ended or stopped.
    int descriptor() const { return signals_.descriptor(); }
    /// Passes on what has come, unless `program` is 0. True if any of it asked for an end.
    bool relay_to(pid_t program);
    /// For a child that was forked after the relay was made.
    void unblock_in_child() const { ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

    /// 0 if there is none.
    pid_t witness() const { return witness_ ? witness_->pid() : 0; }
    /// Signals from this process are not passed on.
    void ignore_sender(pid_t sender) { ignored_sender_ = sender; }

private:
    bool witness_got(int signal);
    void pass_on(int signal, pid_t sender, pid_t program);

    sigset_t previous_mask_{};
    File signals_;
    File witness_channel_;
    std::optional<HelperProcess> witness_;
    bool has_woken_witness_ = false;
    pid_t ignored_sender_ = -1;
};

/// Whether a signal that stops or continues a job has come, and has yet to be relayed.
bool is_job_signal_pending();
/// Stops this process by SIGSTOP, SIGTSTP, SIGTTIN or SIGTTOU, even if that is blocked or ignored.
void stop_by(int signal);
/// Whether the program has made a process group of its own where alone it would already have led the job's.
bool has_left_the_job(pid_t program);

} // namespace memsample
