#include "analysis/selection.hpp"

namespace memsample {
namespace {

std::uint32_t parse_id(std::string_view text, std::uint32_t least) {
    return static_cast<std::uint32_t>(parse_whole(text, least, UINT32_MAX));
}

} // namespace

std::span<const SelectionOption> selection_options() {
    static constexpr std::array<SelectionOption, 12> options{{
        {"phase", "N", "One phase of the phases view.",
         [](Selection& to, std::string_view text) { to.phase = parse_id(text, 1); }},
        {"pid", "N", "One process.", [](Selection& to, std::string_view text) { to.pid = parse_id(text, 0); }},
        {"tid", "N", "One thread.", [](Selection& to, std::string_view text) { to.tid = parse_id(text, 0); }},
        {"time", "A,B", "From A to B, in seconds from the start or with units. Either may be left out.",
         [](Selection& to, std::string_view text) { to.time = parse_time_range(text); }},
        {"function", "GLOB", "Code in a function, inlined or not. Scopes and parameters may be left out.",
         [](Selection& to, std::string_view text) { to.function = trim(text); }},
        {"line", "FILE:A[-B]", "Code on these source lines, with what was inlined there.",
         [](Selection& to, std::string_view text) { to.lines = parse_line_range(text); }},
        {"object", "NAME|ID", "Data in an object of the objects view. NAME may be a glob.",
         [](Selection& to, std::string_view text) { to.object = trim(text); }},
        {"address", "A,B", "Data from address A up to B, in hexadecimal.",
         [](Selection& to, std::string_view text) { to.address = parse_address_range(text); }},
        {"kind", "load|store", "One kind of access.",
         [](Selection& to, std::string_view text) { to.kind = parse_enum<AccessKind>(text); }},
        {"level", "LEVEL[,LEVEL]", "Accesses served at these levels of the levels view, such as L3,RAM.",
         [](Selection& to, std::string_view text) { to.levels = parse_levels(text); }},
        {"source", "SOURCE", "The streams of one source.",
         [](Selection& to, std::string_view text) { to.source = parse_enum<Source>(text); }},
        {"event", "GLOB", "The streams of one event, as the summary view names it.",
         [](Selection& to, std::string_view text) { to.event = trim(text); }},
    }};
    return options;
}

} // namespace memsample
