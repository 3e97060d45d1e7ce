#pragma once

#include "names/file_finder.hpp"
#include "report/code_listing.hpp"

namespace memsample {

/// It reads only the binary that was recorded, by its build id, and keeps the last one open.
CodeLister make_code_lister(SearchPaths paths);

} // namespace memsample
