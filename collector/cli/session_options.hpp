#pragma once

// Options that several commands share: which session, which of its samples, and where binaries are.

#include "analysis/selection.hpp"
#include "cli/options.hpp"
#include "join/run_files.hpp"
#include "names/file_finder.hpp"
#include "store/session_writer.hpp"

namespace memsample {

void add_selection_options(Options& options, Selection& selection);
void add_search_options(Options& options, SearchPaths& paths);
void add_cache_option(Options& options, const std::string& help, std::uint64_t& bytes);
void add_wrapper_option(Options& options, std::vector<std::string>& wrappers);

/// The files of the run that the operands name, or else the newest one in the current folder.
std::vector<RunFile> choose_session(const std::vector<std::string>& operands, const Job& job);
/// A perf.data is imported on the way, into memory.
std::unique_ptr<Profile> open_profile(const std::vector<RunFile>& files, const SearchPaths& paths, const Job& job,
                                      const std::vector<std::string>& wrappers = {});

/// What is missing from its file.
void say_warnings_of(const Profile& profile);

/// Samples, losses and size, in a few words.
std::string totals_text(const WrittenTotals& totals);

/// The command that opens a file, ready to paste.
std::string report_command_for(const std::filesystem::path& path);

} // namespace memsample
