#include "support/line_range.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <filesystem>

namespace memsample {

bool LineRange::is_in(std::string_view path) const {
    const std::string tail = std::filesystem::path(file).lexically_normal().string();
    return path == tail || path.ends_with("/" + tail);
}

LineRange parse_line_range(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const std::vector<std::string> ends = split(text.substr(colon + 1), '-');
    if (colon == std::string_view::npos || trim(text.substr(0, colon)).empty() || ends.size() > 2) {
        throw Error("'{}' is not FILE:A-B, as in solver.c:120-140", text);
    }
    LineRange range{std::string(trim(text.substr(0, colon))),
                    static_cast<std::uint32_t>(parse_whole(ends.front(), 1, UINT32_MAX)),
                    static_cast<std::uint32_t>(parse_whole(ends.back(), 1, UINT32_MAX))};
    if (range.first > range.last) {
        throw Error("the lines in '{}' end before they start", text);
    }
    return range;
}

} // namespace memsample
