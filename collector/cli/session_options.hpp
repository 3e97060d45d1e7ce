#pragma once

// Options that several commands share: which of a session's samples, and where binaries are.

#include "cli/options.hpp"
#include "locality/machine.hpp"
#include "names/file_finder.hpp"
#include "scan/selection.hpp"
#include "store/session_writer.hpp"

namespace memsample {

void add_selection_options(Options& options, Selection& selection);
void add_search_options(Options& options, SearchPaths& paths);
void add_cache_option(Options& options, const std::string& help, ChosenCache& cache);
void add_wrapper_option(Options& options, std::vector<std::string>& wrappers);

/// Samples, losses and size, in a few words.
std::string totals_text(const WrittenTotals& totals);

/// The command that opens a file, ready to paste.
std::string report_command_for(const std::filesystem::path& path);

} // namespace memsample
