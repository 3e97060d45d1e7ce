#pragma once

#include "recorder/recording_parts.hpp"
#include "recorder/schedule.hpp"

namespace memsample {

/// The recorder's first thread while the program runs. It drains the rings, and follows the clock and the control
/// commands.
class SamplingLoop {
public:
    /// It turns sampling on or off as the start requires. `outcome` is told of pauses.
    SamplingLoop(RecordingParts& parts, std::uint64_t start, RecordOutcome& outcome);

    /// Returns when the subject or the recording's time has ended.
    void run();

private:
    std::uint64_t drain_interval() const;
    bool has_subject_ended();
    void follow_schedule();
    void obey_commands();
    void drain();
    void tell_progress();

    RecordingParts& parts_;
    RecordOutcome& outcome_;
    Schedule schedule_;
    bool is_sampling_;
    std::uint64_t next_rotation_;
    std::uint64_t start_;
    std::uint64_t next_progress_;
    std::uint64_t told_accesses_ = 0;
    std::uint64_t next_look_ = 0; ///< at the attachment
};

} // namespace memsample
