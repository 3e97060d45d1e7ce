#pragma once

#include "os/control_channel.hpp"
#include "os/machine.hpp"
#include "os/memory_reserve.hpp"
#include "recorder/counter_log.hpp"
#include "recorder/finisher.hpp"
#include "recorder/session_files.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"
#include "tracing/ticker.hpp"

namespace memsample {

/// From the opening of the events to the closing of the last file.
class Recording {
public:
    /// Each may be null, but not both the child and the attachment. With an attachment, that is what is sampled.
    struct Subjects {
        Child* child;
        Attachment* attachment;
        AgentLaunch* agent;
    };

    Recording(const RecordOptions& options, const Host& host, Subjects subjects, ProgramWatch& program,
              RecordListener& listener);

    /// The child may outlive it. It throws only before the child is released. `fallback` says what the lack of an agent
    /// costs.
    void run(const std::string& fallback);

private:
    Heading announce(const std::string& fallback);
    Run describe_run() const;
    void follow_agents();
    void sample_until_the_end(Schedule& schedule);
    bool has_subject_ended();
    void follow(Schedule& schedule);
    void obey_commands(Schedule& schedule);
    void drain(bool may_rotate);
    void fail(const std::exception& error);

    // The end, in recording_end.cpp.
    void finish(Finisher& finisher);
    Ending measure_ending();
    RecordOutcome convert_the_rest(RecordOutcome outcome);
    void finish_agents(RecordOutcome& outcome);
    void close_file(bool is_whole);

    const RecordOptions& options_;
    const Host& host_;
    Child* child_;
    Attachment* attachment_;
    AgentLaunch* agent_;
    ProgramWatch& program_;
    RecordListener& listener_;
    MemoryReserve memory_reserve_;
    std::stop_source hurry_;             ///< asks for the work that is left to be dropped
    std::optional<std::string> failure_; ///< why the recording had to end early
    RecordOutcome outcome_;
    std::unique_ptr<ControlChannel> control_;
    Topology topology_;
    SourceChoice choice_;
    std::unique_ptr<EventSet> events_;
    SessionFiles files_;
    Pipeline pipeline_;
    std::optional<CounterLog> counters_;
    std::optional<Ticker> ticker_;
    AccessConverter* accesses_ = nullptr;
    bool is_sampling_ = false;
    std::uint64_t next_rotation_ = never;
    std::uint64_t next_look_ = 0; ///< at the attachment
};

} // namespace memsample
