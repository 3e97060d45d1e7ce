#pragma once

#include "recorder/schedule.hpp"
#include "represent/representation.hpp"
#include "sources/plan.hpp"
#include "tracing/options.hpp"

namespace memsample {

struct RecordOptions {
    std::vector<std::string> command;
    std::string output; ///< a pattern; empty for a name made from the command
    SamplingOptions sampling;
    TracingOptions tracing;
    std::uint64_t delay = 0;
    std::uint64_t duration = never;
    std::string control;
    std::uint64_t max_size = no_size_limit;
    SearchPaths search_paths;
};

struct RecordOutcome {
    std::filesystem::path path;
    WrittenTotals totals;
    Ending ending;
    bool was_paused = false;
    std::optional<Source> exact_source; ///< bursts or trace, if the agent was used
    bool discards_trace = false;
    std::uint64_t bursts = 0;
    Representation representation;
    std::uint64_t lost_heap_events = 0;
    std::vector<Untraced> untraced;
};

/// How a recording tells its user what happens.
class RecordListener {
public:
    virtual ~RecordListener() = default;

    /// The source, its rate, and why it was chosen.
    virtual void started(const std::string& /*explanation*/) {}
    virtual void warned(const std::string& /*warning*/) {}
    /// The program has ended, and this much of the search for names is done.
    virtual void naming(double /*fraction*/) {}
    /// The file is complete. With a duration, the program may still be running.
    virtual void finished(const RecordOutcome& /*outcome*/) {}
};

/// Runs the command, records it, and returns its status as a shell reports it. It throws only
/// before the command starts. Call it with no other threads running.
int record(const RecordOptions& options, const Host& host, RecordListener& listener);

} // namespace memsample
