#pragma once

// What a caller gives a recording, and what it hears back.

#include "recorder/schedule.hpp"
#include "represent/representation.hpp"
#include "sources/target.hpp"
#include "tracing/options.hpp"

#include <functional>

namespace memsample {

struct RecordOptions {
    std::vector<std::string> command; ///< with a target, it only sets how long to record, and may be empty
    std::string output;               ///< a pattern; empty for a name made from the command
    SamplingOptions sampling;
    TracingOptions tracing;
    std::uint64_t delay = 0;
    std::uint64_t duration = never;
    std::string control;
    std::uint64_t max_size = no_size_limit;
    std::uint64_t switch_interval = 0; ///< between files; 0 for one file
    std::size_t keep = SIZE_MAX;
    bool measures_working_set = false;
    std::uint64_t working_set_interval = 0; ///< see PageWatchSettings::fixed_interval
    SearchPaths search_paths;
    Target target;
    /// Ends the process with a status, and runs no destructors. With it, Ctrl-C need not wait for work that is stuck.
    std::function<void(int)> exit_now;
    bool guards_against_crashes = false; ///< see CrashGuard
};

struct RecordOutcome {
    std::filesystem::path path; ///< of the file, or of a rotation's folder
    std::uint32_t files = 1;
    WrittenTotals totals;
    Ending ending;
    bool was_paused = false;
    std::optional<Source> exact_source; ///< bursts or trace, if the agent was used
    bool discards_trace = false;
    std::uint64_t bursts = 0;
    Representation representation;
    std::uint64_t lost_heap_events = 0;
    std::vector<Untraced> untraced;
    std::vector<std::string> shortfalls; ///< what else is missing from the file, and why
};

/// How a recording tells its user what happens.
class RecordListener {
public:
    virtual ~RecordListener() = default;

    /// The command has been forked, and has its own copies of this process's descriptors.
    virtual void forked() {}
    /// The source, its rate, and why it was chosen.
    virtual void started(const std::string& /*explanation*/) {}
    /// Many times a second, for as long as the command runs.
    virtual void running(pid_t /*program*/) {}
    /// Now and then during a long trace, ever more rarely.
    virtual void tracing(std::uint64_t /*elapsed*/, const WrittenTotals& /*totals*/) {}
    /// Any thread may call it.
    virtual void warned(const std::string& /*warning*/) {}
    /// The recording has ended, and this much of some work that was left is done.
    virtual void finishing(std::string_view /*activity*/, double /*fraction*/) {}
    /// One file of a rotation is complete. Any thread may call it, but never two at once.
    virtual void rotated(const std::filesystem::path& /*path*/, const WrittenTotals& /*totals*/) {}
    /// The file is complete. With a duration, the program may still be running.
    virtual void finished(const RecordOutcome& /*outcome*/) {}
};

} // namespace memsample
