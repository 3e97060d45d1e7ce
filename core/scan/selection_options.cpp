#include "scan/selection.hpp"
#include "support/number_list.hpp"

namespace memsample {
namespace {

std::uint32_t parse_id(std::string_view text, std::uint32_t least) {
    return static_cast<std::uint32_t>(parse_whole(text, least, UINT32_MAX));
}

} // namespace

std::span<const SelectionOption> selection_options() {
    static constexpr std::array<SelectionOption, 16> options{{
        {"phase", "N", "One phase of the phases view.",
         [](Selection& to, std::string_view text) { to.phase = parse_id(text, 1); }},
        {"pid", "N", "One process.", [](Selection& to, std::string_view text) { to.pid = parse_id(text, 0); }},
        {"tid", "N", "One thread.", [](Selection& to, std::string_view text) { to.tid = parse_id(text, 0); }},
        {"rank", "LIST", "These MPI ranks, such as 3 or 0,4-7.",
         [](Selection& to, std::string_view text) { to.ranks = parse_number_list(text); }},
        {"user", "NAME", "One user's processes.", [](Selection& to, std::string_view text) { to.user = trim(text); }},
        {"cgroup", "PATH", "The processes in a cgroup, or below it. PATH may be a glob.",
         [](Selection& to, std::string_view text) { to.cgroup = trim(text); }},
        {"command", "GLOB", "The processes of this name.",
         [](Selection& to, std::string_view text) { to.command = trim(text); }},
        {"time", "A,B",
         "From A to B: in seconds from the start, with units, or by the wall clock (14:05, 2025-03-01T14:05:30Z). "
         "Either may be left out.",
         select_time},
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
