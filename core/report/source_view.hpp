#pragma once

#include "analysis/breakdown.hpp"
#include "report/views.hpp"

namespace memsample {

/// `OLD=NEW`.
SourceMap::value_type parse_source_mapping(std::string_view text);

/// Where a source file is now.
std::string moved_path(std::string_view file, const SourceMap& source_map);
/// The text of one line, without its indentation; empty if it can't be read.
std::string text_of_line(std::string_view file, std::uint32_t line, const SourceMap& source_map);

/// Every line of one source file, with its share of `breakdown`. Where the file isn't found, only the lines with
/// samples.
Report source_file_report(const Profile& profile, const Breakdown& breakdown, const std::string& file,
                          const SourceMap& source_map);

} // namespace memsample
