#pragma once

#include "os/child.hpp"

#include <csignal>

namespace memsample {

/// The argument on which this program only stands in for a command. The command's pid, the signal of the crash (0 for
/// a call of `exit`) and the command's status (-1 while it runs) follow.
inline constexpr const char* stand_in_argument = "stand-in";

/// Keeps a crash of the recorder, or of one of its libraries, from passing for the end of the program.
///
/// C libraries such as libdw abort, or follow a null pointer, when `malloc` fails. Nothing is damaged then, so that
/// thread throws `std::bad_alloc` and the usual remedies apply.
///
/// After any other crash, and after a library's call of `exit`, the process can't be trusted. It executes itself again
/// with `stand_in_argument`, which ends the recording but keeps the pid and the child.
///
/// Create it on the first thread, and only in memsample's own executable. There can be only one at a time.
class CrashGuard {
public:
    /// `child` is null if no command is run. There is nothing to stand in for then.
    explicit CrashGuard(Child* child);
    CrashGuard(const CrashGuard&) = delete;
    CrashGuard& operator=(const CrashGuard&) = delete;
    ~CrashGuard();

private:
    std::vector<int> caught_signals_;
};

} // namespace memsample
