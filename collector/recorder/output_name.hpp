#pragma once

#include "os/system_root.hpp"
#include "support/file.hpp"

namespace memsample {

/// Replaces %p (the program's pid), %h (host), %r (MPI rank), %j (batch job) and %%.
std::string expand_output_name(std::string_view pattern, pid_t pid, const SystemRoot& root);

/// A pattern that expands to `path`.
std::string literal_output_name(std::string_view path);

/// Creates the file that `pattern` names, or with no pattern a new COMMAND-DATE-TIME.msample, and sets `path` to it.
File create_output(const std::string& pattern, const std::string& program, pid_t pid, const SystemRoot& root,
                   std::filesystem::path& path);

/// A random id for a new session.
std::string new_run_id();

} // namespace memsample
