#pragma once

// Other people's perf.data files, which lie beside the project and not in it.

#include "support/files.hpp"

#include <vector>

namespace memsample::test {

/// $MEMSAMPLE_RECORDINGS, or else ../shared/recordings. It may not exist.
fs::path recordings_folder();

inline constexpr std::string_view broadwell_recording = "intel-bdw-perfmem-loads-stores-6.12";
inline constexpr std::string_view skylake_recording = "intel-skx-loadlat-weightstruct-4.15";

/// One line of `perf script`, with perf's words put into ours.
struct PerfScriptSample {
    std::uint64_t time = 0;
    std::uint64_t address = 0;
    std::uint64_t ip = 0;
    std::uint64_t data_source = 0;
    std::uint64_t latency = 0;
    std::string task; ///< PID/TID
    std::string kind;
    std::string level;
    std::string tlb;
    bool hitm = false;
    bool locked = false;
};

/// Empty if the recording isn't there.
std::vector<PerfScriptSample> read_perf_script(std::string_view recording);

} // namespace memsample::test
