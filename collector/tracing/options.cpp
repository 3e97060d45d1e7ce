#include "tracing/options.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

namespace memsample {
namespace {

std::optional<std::int64_t> parse_index(std::string_view text) {
    text = trim(text);
    if (text.empty()) {
        return std::nullopt;
    }
    const bool is_negative = text.starts_with('-');
    const auto size =
        static_cast<std::int64_t>(parse_whole(text.substr(is_negative ? 1 : 0), 0, std::uint64_t{1} << 48));
    return is_negative ? -size : size;
}

} // namespace

ObjectChoice parse_object_choice(std::string_view text) {
    text = trim(text);
    const std::size_t open = text.find_first_of("[(");
    ObjectChoice choice{std::string(trim(text.substr(0, open)))};
    std::vector<std::string> ends;
    if (open != std::string_view::npos && (text.ends_with(']') || text.ends_with(')'))) {
        ends = split(text.substr(open + 1, text.size() - open - 2), ':');
    }
    if (choice.name.empty() || (open != std::string_view::npos && ends.size() != 2)) {
        throw Error("'{}' is not NAME or NAME[FROM:TO], as in table[100:200]", text);
    }
    if (!ends.empty()) {
        choice.from = parse_index(ends[0]);
        choice.to = parse_index(ends[1]);
    }
    return choice;
}

} // namespace memsample
