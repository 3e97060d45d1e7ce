#pragma once

#include "os/child.hpp"
#include "os/control_channel.hpp"
#include "os/machine.hpp"
#include "os/signal_relay.hpp"
#include "recorder/counter_log.hpp"
#include "recorder/session_files.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"
#include "tracing/ticker.hpp"

#include <poll.h>

namespace memsample {

/// Waits until one of the descriptors is readable, or until `deadline`.
void wait_for(std::vector<pollfd>& descriptors, std::uint64_t deadline);

/// From the opening of the events to the closing of the last file.
class Recording {
public:
    /// Each may be null, but not both the child and the attachment. With an attachment, that is what is sampled.
    struct Subjects {
        Child* child;
        Attachment* attachment;
        AgentLaunch* agent;
    };

    Recording(const RecordOptions& options, const Host& host, Subjects subjects, SignalRelay& signals,
              RecordListener& listener);

    /// Returns how the child ended, unless it outlived the recording. `fallback` says what the lack of an agent costs.
    std::optional<ChildExit> run(const std::string& fallback);

private:
    Heading announce(const std::string& fallback);
    Run describe_run() const;
    void follow_agents();
    void finish_agents();
    bool has_subject_ended();
    void follow(Schedule& schedule);
    void obey_commands(Schedule& schedule);
    void drain(bool may_rotate);
    Ending measure_ending();
    void finish();

    const RecordOptions& options_;
    const Host& host_;
    Child* child_;
    Attachment* attachment_;
    AgentLaunch* agent_;
    SignalRelay& signals_;
    RecordListener& listener_;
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
    std::optional<ChildExit> exit_;
};

} // namespace memsample
