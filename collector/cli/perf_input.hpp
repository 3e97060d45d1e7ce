#pragma once

#include "import/importer.hpp"

namespace memsample {

/// Imports a perf.data from a file, a FIFO, or with `-` from stdin. `create_output` is called once the input is known
/// to be one.
ImportOutcome import_from(const std::filesystem::path& path, const std::function<File()>& create_output,
                          const SearchPaths& paths, const Job& job);

} // namespace memsample
