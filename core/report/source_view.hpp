#pragma once

#include "analysis/breakdown.hpp"
#include "report/views.hpp"

namespace memsample {

/// `OLD=NEW`.
SourceMap::value_type parse_source_mapping(std::string_view text);

/// Every line of one source file, with its share of `breakdown`. Where the file isn't found, only the lines with
/// samples.
Report source_file_report(const Profile& profile, const Breakdown& breakdown, const std::string& file,
                          const SourceMap& source_map);

} // namespace memsample
