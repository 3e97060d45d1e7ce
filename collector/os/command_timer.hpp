#pragma once

#include "os/signal_relay.hpp"
#include "os/temp_folder.hpp"

#include <functional>
#include <vector>

namespace memsample {

/// Thrown when a signal has asked for an end, once the command has ended.
class Interrupted : public Error {
public:
    using Error::Error;
};

struct TimedRun {
    std::uint64_t time = 0;
    int status = 0; ///< as a shell reports it
    std::uint64_t peak_rss = 0;
    std::uint64_t minor_faults = 0;
    std::uint64_t output_digest = 0;
    std::uint64_t errors_digest = 0;
    std::string last_errors; ///< the end of what it wrote to stderr
};

struct RunSetup {
    std::function<void()> prepare;    ///< runs in the child, before its exec
    std::function<void(pid_t)> watch; ///< is called as often as it allows, while the command runs
};

/// Runs commands one after another, away from the terminal, and times them. Create it before starting threads.
class CommandTimer {
public:
    enum class Streams : std::uint8_t {
        unused,   ///< Input and output are /dev/null.
        compared, ///< Output gets a digest. If this process's input is a file, every run reads that.
    };

    explicit CommandTimer(Streams streams) : streams_(streams) {}

    /// Throws if the command can't be started.
    TimedRun run(const std::vector<std::string>& words, const RunSetup& setup = {});
    /// A private one, which goes with the timer.
    const std::filesystem::path& folder() const { return folder_.path(); }

private:
    Streams streams_;
    SignalRelay signals_;
    TempFolder folder_;
};

} // namespace memsample
