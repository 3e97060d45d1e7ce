#pragma once

#include "recorder/record_options.hpp"

namespace memsample {

/// A limit leaves no room for a recorder. Nothing has been changed, so the caller can still become the command.
class NoRoomToRecord : public Error {
public:
    using Error::Error;
};

/// Records the target, or else the command, and returns the command's status as a shell reports it. It throws only
/// before the recording starts. Call it with no other threads running.
int record(const RecordOptions& options, const Host& host, RecordListener& listener);

} // namespace memsample
