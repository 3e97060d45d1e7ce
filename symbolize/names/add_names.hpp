#pragma once

#include "names/file_finder.hpp"
#include "support/job.hpp"

namespace memsample {

struct AddedNames {
    std::size_t sites = 0;
    std::size_t variables = 0;
    std::vector<Module> still_missing; ///< binaries with samples, and no lines
    std::vector<std::string> notes;
};

/// Appends to a session the names that it lacks. It never takes a name away.
AddedNames add_names(const std::filesystem::path& session_path, const SearchPaths& paths, const Job& job);

} // namespace memsample
