#include "os/signal_name.hpp"

#include <array>

namespace memsample {

std::string signal_name(int signal) {
    // glibc has a function for this only since 2.32.
    constexpr std::array names{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                               "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                               "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                               "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
    return signal >= 1 && signal <= std::ssize(names) ? std::string("SIG") + names.at(signal - 1) : "";
}

} // namespace memsample
