#pragma once

#include "model/records.hpp"
#include "support/bytes.hpp"

#include <map>

namespace memsample {

/// What a perf.data says of its machine and its events, in feature sections or in records that stand for them.
struct PerfMetadata {
    Run run;
    std::string architecture;
    std::vector<Cache> caches;
    std::map<std::uint32_t, std::string> pmu_names; ///< by type
    std::map<std::size_t, std::string> event_names; ///< by index
    std::map<std::string, std::string> build_ids;   ///< by path
    std::optional<std::int64_t> wall_clock_offset;  ///< from the records' clock to CLOCK_REALTIME
    bool is_directory_part = false;

    /// Skips a feature that it doesn't need. Throws FormatError if the bytes fall short.
    void add_feature(std::uint64_t number, ByteSpan bytes);
    /// One whole HEADER_BUILD_ID record.
    void add_build_id(ByteSpan record);

    static bool needs_feature(std::uint64_t number);
};

} // namespace memsample
