#pragma once

#include <cstdint>
#include <string>

namespace memsample {

/// Source lines from `first` to `last`, both included.
struct LineRange {
    std::string file; ///< a path, or its last parts
    std::uint32_t first = 0;
    std::uint32_t last = 0;

    bool is_in(std::string_view path) const;
    bool operator==(const LineRange&) const = default;
};

/// `FILE:A-B` or `FILE:A`.
LineRange parse_line_range(std::string_view text);

} // namespace memsample
