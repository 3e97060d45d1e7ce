// Lists such as `0,2-3`, of CPUs, ranks or pids.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memsample {

/// Sorted, with each number once. Throws on anything else, and on more than a million numbers.
std::vector<std::uint32_t> parse_number_list(std::string_view text);

/// `numbers` must be sorted. A long list ends in dots.
std::string format_number_list(const std::vector<std::uint32_t>& numbers, std::size_t most_runs = 12);

} // namespace memsample
