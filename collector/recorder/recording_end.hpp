#pragma once

#include "recorder/finisher.hpp"
#include "recorder/recording_parts.hpp"

namespace memsample {

/// What follows a recording's last sample: the rest of the conversion, the names, and the closing of the file.
class RecordingEnd {
public:
    RecordingEnd(RecordingParts& parts, RecordOutcome& outcome) : parts_(parts), outcome_(outcome) {}

    /// Notes why the recording had to end early. Only the first cause is kept.
    void fail(const std::exception& error);

    /// The finisher may still be working for this object when it returns, and so must be destroyed first.
    void finish(Finisher& finisher);

private:
    Ending measure_ending();
    RecordOutcome convert_the_rest(RecordOutcome outcome);
    void finish_agents(RecordOutcome& outcome);
    void close_file(bool is_whole);

    RecordingParts& parts_;
    RecordOutcome& outcome_;
    std::optional<std::string> failure_;
};

} // namespace memsample
