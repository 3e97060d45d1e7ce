#pragma once

// For the commands that run a program many times, and record one of those runs.

#include "store/chunk_reader.hpp"
#include "store/session_writer.hpp"

#include <functional>

namespace memsample {

/// The words that record `command` quietly, into `session`.
std::vector<std::string> recording_command(const std::vector<std::string>& options, const std::string& session,
                                           const std::vector<std::string>& command);

/// Throws unless a file can be made at `output`, or in the current folder if that is empty. That is better said before
/// all the runs than after them.
void check_output_folder(const std::string& output);

/// Saves what the runs showed. `add_rows` writes that after a copy of `recording`, or if there is none, in a session
/// that has only `run`.
void save_runs(File output, const ChunkReader* recording, const Run& run,
               const std::function<void(SessionWriter&)>& add_rows);

/// That of a command which starts now.
Run run_starting_now(const std::vector<std::string>& command);

} // namespace memsample
