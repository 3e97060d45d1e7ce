#pragma once

#include "os/control_channel.hpp"
#include "os/machine.hpp"
#include "os/memory_reserve.hpp"
#include "recorder/counter_log.hpp"
#include "recorder/program_watch.hpp"
#include "recorder/session_files.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"
#include "tracing/ticker.hpp"

namespace memsample {

/// Each may be null, but not both the child and the attachment. With an attachment, that is what is sampled.
struct Subjects {
    Child* child;
    Attachment* attachment;
    AgentLaunch* agent;
};

/// What one recording has open: its events, its files, and the pipeline between them.
struct RecordingParts : Subjects {
    RecordingParts(const RecordOptions& asked, const Host& machine, Subjects subjects, ProgramWatch& watch,
                   RecordListener& told);

    /// What the rings and the counters hold now, for the pipeline.
    Pipeline::Round drain();

    const RecordOptions& options;
    const Host& host;
    ProgramWatch& program;
    RecordListener& listener;

    MemoryReserve memory_reserve;
    std::stop_source hurry; ///< asks for the work that is left to be dropped
    std::unique_ptr<ControlChannel> control;
    Topology topology;
    SourceChoice choice;
    std::unique_ptr<EventSet> events;
    SessionFiles files;
    Pipeline pipeline;
    std::optional<CounterLog> counters;
    std::optional<Ticker> ticker;
    AccessConverter* accesses = nullptr;
};

} // namespace memsample
