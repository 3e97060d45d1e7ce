#pragma once

#include "names/file_finder.hpp"
#include "tracing/options.hpp"

namespace memsample {

/// By a binary's real path. Each file's are in order, and apart.
using RangesByFile = std::map<std::string, std::vector<Extent>>;

/// A TraceChoice, as places in binaries. None allows all.
struct TraceFilter {
    std::optional<RangesByFile> code; ///< file offsets
    std::optional<RangesByFile> data; ///< distances from a Region's base
    std::vector<std::string> matches; ///< what each name was found to be, in words
};

/// Looks for each name in the program and `choice.more_files`, and failing that in the program's libraries.
/// Throws, with near names, if one matches nothing.
TraceFilter resolve_choice(const TraceChoice& choice, const std::filesystem::path& program, const SearchPaths& paths);

} // namespace memsample
