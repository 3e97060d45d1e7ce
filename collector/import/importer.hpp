#pragma once

#include "import/perf_reader.hpp"
#include "names/file_finder.hpp"
#include "store/session_writer.hpp"

namespace memsample {

struct ImportOutcome {
    WrittenTotals totals;
    std::vector<std::string> notes;     ///< also stored in the session
    std::vector<std::string> omissions; ///< those of the notes that tell of data that was left out
};

/// Writes every SAMPLE record as a session. Throws if the output can't be written.
/// `recorded_by` is a time, as CLOCK_REALTIME, by which the recording had ended.
ImportOutcome import_perf_data(PerfReader& reader, File output, const SearchPaths& paths, std::uint64_t recorded_by,
                               const Job& job);

} // namespace memsample
