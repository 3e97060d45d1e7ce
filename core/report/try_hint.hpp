#pragma once

#include "advice/changes.hpp"

#include <iosfwd>

namespace memsample {

/// The words of the `memsample try` that measures these changes on the session's command, each quoted for a shell.
/// Empty if there is no change, or if memsample didn't start the program.
std::vector<std::string> try_command_for(const Run& run, const std::vector<Change>& changes);

/// So that it can be pasted: a line that is not the last ends with a backslash. A command that would take many lines
/// is left for the user to fill in.
void write_try_command(std::ostream& out, std::vector<std::string> words, std::size_t width);

} // namespace memsample
